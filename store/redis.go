package store

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sentinels"
	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/redisstore"
)

func openRedis(u *storeurl.URL, unsafe bool) (Store, error) {
	key := u.Take("key")
	client, err := redisClient(u)
	if err != nil {
		return nil, err
	}
	s, err := redisstore.New(client, redisstore.Options{Key: key, Unsafe: unsafe})
	if err != nil {
		client.Close()
		return nil, err
	}
	return ownedClaimer{ownedClock{owned{s, client}, s}, s}, nil
}

func redisClient(u *storeurl.URL) (redis.UniversalClient, error) {
	config := &redis.UniversalOptions{
		Username:              u.User,
		Password:              u.Password,
		MasterName:            u.Take("master"),
		SentinelUsername:      u.Take("sentinel_username"),
		SentinelPassword:      u.Take("sentinel_password"),
		PoolSize:              maxConns,
		ConnMaxIdleTime:       5 * time.Second, // a NAT drops an idle connection without a word
		ConnMaxLifetime:       time.Minute,     // the host's name may have moved to another server
		DialTimeout:           dialLimit,
		ReadTimeout:           remote.CallLimit, // the context's deadline rules
		MaxRetries:            -1,               // the generator retries
		ContextTimeoutEnabled: true,
		DisableIdentity:       true,
		Protocol:              2, // has no notifications, on which a client would move its connections
	}
	// Newer versions of go-redis dial five times unless told otherwise, and older ones lack the field.
	if dials := reflect.ValueOf(config).Elem().FieldByName("DialerRetries"); dials.CanInt() {
		dials.SetInt(1)
	}
	port := 6379
	if config.MasterName != "" {
		port = 26379
	}
	var cluster bool
	var errs [3]error
	config.Addrs, errs[0] = u.Addrs(port)
	config.TLSConfig, errs[1] = u.TakeTLS(u.Scheme == "rediss")
	cluster, errs[2] = u.TakeBool("cluster")
	if err := cmp.Or(cmp.Or(errs[:]...), u.Done("key, master, sentinel_username, sentinel_password, cluster, unsafe, "+storeurl.TLSParams)); err != nil {
		return nil, err
	}
	db, err := strconv.ParseUint(cmp.Or(u.Path, "0"), 10, 16)
	config.DB = int(db)
	switch {
	case err != nil:
		return nil, storeurl.Bad("the path of redis:// is a database's number, as in /0")
	case u.User != "" && u.Password == "":
		return nil, storeurl.Bad("write redis://:password@host or redis://user:password@host")
	case config.SentinelUsername != "" && (config.MasterName == "" || config.SentinelPassword == ""):
		return nil, storeurl.Bad("sentinel_username goes with master and sentinel_password")
	case cluster && (config.MasterName != "" || db != 0):
		return nil, storeurl.Bad("cluster=true goes with neither master nor a database other than 0")
	case len(config.Addrs) > 1 && !cluster && config.MasterName == "":
		return nil, storeurl.Bad("several Redis hosts need master=NAME if they are Sentinels, or cluster=true")
	case config.MasterName != "":
		config.Dialer = sentinelDialer(slices.Clone(config.Addrs), config.TLSConfig)
		config.DialTimeout = remote.CallLimit // newer versions ask the Sentinels within this time
		panel := sentinels.New(config.MasterName, config.Addrs, redis.Options{
			Dialer: config.Dialer, Username: config.SentinelUsername, Password: config.SentinelPassword,
		})
		return &watched{redis.NewUniversalClient(config), panel}, nil
	case cluster:
		return redis.NewClusterClient(config.Cluster()), nil
	}
	return redis.NewUniversalClient(config), nil
}
