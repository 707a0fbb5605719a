package store

import (
	"cmp"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/firn-id/firn/internal/storeurl"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/redisstore"
)

func openRedis(u *storeurl.URL, unsafe bool) (Store, error) {
	key := u.Take("key")
	config, err := redisConfig(u)
	if err != nil {
		return nil, err
	}
	client := redis.NewUniversalClient(config)
	s, err := redisstore.New(client, redisstore.Options{Key: key, Unsafe: unsafe})
	if err != nil {
		client.Close()
		return nil, err
	}
	return ownedClock{owned{s, client}, s}, nil
}

func redisConfig(u *storeurl.URL) (*redis.UniversalOptions, error) {
	config := &redis.UniversalOptions{
		Username:                 u.User,
		Password:                 u.Password,
		MasterName:               u.Take("master"),
		SentinelPassword:         u.Take("sentinel_password"),
		PoolSize:                 maxConns,
		DialTimeout:              dialLimit,
		ReadTimeout:              remote.CallLimit, // the context's deadline rules
		DialerRetries:            1,
		MaxRetries:               -1, // the generator retries
		ContextTimeoutEnabled:    true,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	port := 6379
	if config.MasterName != "" {
		port = 26379
	}
	var errs [3]error
	config.Addrs, errs[0] = u.Addrs(port)
	config.TLSConfig, errs[1] = u.TakeTLS(u.Scheme == "rediss")
	config.IsClusterMode, errs[2] = u.TakeBool("cluster")
	if err := cmp.Or(cmp.Or(errs[:]...), u.Done("key, master, sentinel_password, cluster, unsafe, "+storeurl.TLSParams)); err != nil {
		return nil, err
	}
	db, err := strconv.ParseUint(cmp.Or(u.Path, "0"), 10, 16)
	config.DB = int(db)
	switch {
	case err != nil:
		return nil, storeurl.Bad("the path of redis:// is a database's number, as in /0")
	case u.User != "" && u.Password == "":
		return nil, storeurl.Bad("write redis://:password@host or redis://user:password@host")
	case config.IsClusterMode && (config.MasterName != "" || db != 0):
		return nil, storeurl.Bad("cluster=true goes with neither master nor a database other than 0")
	case len(config.Addrs) > 1 && !config.IsClusterMode && config.MasterName == "":
		return nil, storeurl.Bad("several Redis hosts need master=NAME if they are Sentinels, or cluster=true")
	}
	return config, nil
}
