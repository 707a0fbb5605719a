package redisstore_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/redisstore"
)

const rollField = "firn:replicas"

// claim changes the key "c".
func claim(ctx context.Context, s *redisstore.Store, term time.Duration) error {
	old, err := s.Load(ctx, "c")
	if err != nil {
		return err
	}
	swapped, err := s.CompareAndSwap(s.WithClaim(ctx, term), "c", old, append(old, '+'))
	if !swapped && err == nil {
		return errors.New("a claim from the right value was reported as a mismatch")
	}
	return err
}

func waits(t *testing.T, err error, reason string) {
	t.Helper()
	if !kv.IsNotYet(err) || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got error %v, want a wait with %q", err, reason)
	}
}

// unconfirmed wants a claim to have been written, and to wait for a replica.
func unconfirmed(t *testing.T, err error, replica *testserver.Server) *kv.Unconfirmed {
	t.Helper()
	late, ok := errors.AsType[*kv.Unconfirmed](err)
	if !ok || !strings.Contains(err.Error(), replica.Addr()) {
		t.Fatalf("got error %v, want a write that waits for %s", err, replica.Addr())
	}
	return late
}

func noted(roll string) error {
	if !strings.Contains(roll, "missing") {
		return fmt.Errorf("the roll has no miss: %s", roll)
	}
	return nil
}

// refused wants a claim to fail before it writes, and a plain swap to succeed.
func refused(t *testing.T, s *redisstore.Store, term time.Duration, reason string) {
	t.Helper()
	before := trial.Load(t, s, "c")
	waits(t, claim(t.Context(), s, term), reason)
	if after := trial.Load(t, s, "c"); !bytes.Equal(before, after) {
		t.Fatalf("a refused claim changed %q to %q", before, after)
	}
	trial.Write(t, s)
}

func admin(t *testing.T, server *testserver.Server) *redis.Client {
	client, _ := connect(t, server.Addr())
	return client
}

func storedRoll(t *testing.T, g *testserver.Group) string {
	return admin(t, g.Primary()).HGet(t.Context(), "firn", rollField).Val()
}

// age moves the stored roll's times back.
func age(t *testing.T, g *testserver.Group, by time.Duration) {
	t.Helper()
	var roll map[string]any
	trial.Must(t, json.Unmarshal([]byte(storedRoll(t, g)), &roll))
	earlier := func(ms any) int64 { return int64(ms.(float64)) - by.Milliseconds() }
	if ms, ok := roll["promoted_ms"]; ok {
		roll["promoted_ms"] = earlier(ms)
	}
	replicas, _ := roll["replicas"].([]any)
	for _, replica := range replicas {
		if ms, ok := replica.(map[string]any)["missing_ms"]; ok {
			replica.(map[string]any)["missing_ms"] = earlier(ms)
		}
	}
	aged, err := json.Marshal(roll)
	trial.Must(t, err)
	trial.Must(t, admin(t, g.Primary()).HSet(t.Context(), "firn", rollField, aged).Err())
}

// settle claims until that succeeds with all of the group's replicas on the roll.
func settle(t *testing.T, g *testserver.Group, s *redisstore.Store) {
	t.Helper()
	trial.Eventually(t, func(ctx context.Context) error {
		if err := claim(ctx, s, 0); err != nil {
			return err
		}
		if roll := storedRoll(t, g); strings.Count(roll, `"addr"`) != len(g.Replicas()) {
			return fmt.Errorf("the roll is %s", roll)
		}
		return nil
	})
}

// ownClient returns a client as a user would make it, with go-redis's defaults.
func ownClient(t *testing.T, g *testserver.Group) redis.UniversalClient {
	hosts, query, _ := strings.Cut(strings.TrimPrefix(g.URL(), "redis://"), "?")
	params, err := url.ParseQuery(query)
	trial.Must(t, err)
	return redis.NewUniversalClient(&redis.UniversalOptions{Addrs: strings.Split(hosts, ","), MasterName: params.Get("master")})
}

func startGroup(t *testing.T, kind testserver.Kind) *testserver.Group {
	if testing.Short() {
		t.Skip("replicas report once a second")
	}
	return testserver.StartGroup(t, kind)
}

func replicated(t *testing.T, kind testserver.Kind) (*testserver.Group, *redisstore.Store) {
	g := startGroup(t, kind)
	s := on(t, ownClient(t, g))
	settle(t, g, s)
	return g, s
}

func TestClaimsWaitForReplicas(t *testing.T) {
	t.Parallel()
	for _, kind := range []testserver.Kind{testserver.Redis, testserver.Sentinel, testserver.RedisCluster} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			g, s := replicated(t, kind)
			if found, err := s.List(t.Context(), ""); len(found) != 1 {
				t.Errorf("List gave %q, %v, want only the claimed key", found, err)
			}

			trial.Must(t, g.Stall())
			late := unconfirmed(t, claim(t.Context(), s, 0), g.Replicas()[0])
			trial.Eventually(t, func(ctx context.Context) error {
				if ok, err := late.Confirm(ctx); ok || !kv.IsNotYet(err) {
					t.Fatalf("a claim that no replica has: %v, %v", ok, err)
				}
				return noted(storedRoll(t, g))
			})
			age(t, g, 5*time.Second)
			refused(t, s, 0, g.Replicas()[0].Addr())
			trial.Must(t, g.Mend())
			trial.Eventually(t, func(ctx context.Context) error {
				ok, err := late.Confirm(ctx)
				if !ok && err == nil {
					t.Fatal("a claim that all replicas have is given up")
				}
				return err
			})
			settle(t, g, s)

			g.Replicas()[0].Kill()
			trial.Eventually(t, func(ctx context.Context) error {
				return cmp.Or(s.Check(ctx), noted(storedRoll(t, g)))
			})
			refused(t, s, 0, "more for a replica")
			age(t, g, kv.ReplicaPatience)
			trial.Eventually(t, func(ctx context.Context) error { return claim(ctx, s, time.Minute) })
		})
	}
}

func TestPromotion(t *testing.T) {
	t.Parallel()
	g, onOld := replicated(t, testserver.Redis)
	old, claimed := g.Primary(), trial.Load(t, onOld, "c")
	trial.Must(t, g.Cut())
	trial.Must(t, g.Promote())
	refused(t, onOld, 0, g.Primary().Addr())

	_, s := connect(t, g.Primary().Addr())
	if got := trial.Load(t, s, "c"); !bytes.Equal(got, claimed) {
		t.Fatalf("the new master has %q, but %q was claimed", got, claimed)
	}
	if roll := storedRoll(t, g); !strings.Contains(roll, "promoted_ms") {
		t.Errorf("the check before the first call left the roll at %s", roll)
	}
	trial.Must(t, claim(t.Context(), s, 0))
	age(t, g, kv.ReplicaPatience)
	refused(t, s, time.Minute, "to take over a worker")

	// A client whose look reaches the new master, and whose write the old one.
	client, torn := connect(t, g.Primary().Addr())
	client.AddHook(divert{to: admin(t, old)})
	waits(t, claim(t.Context(), torn, 0), "settle on one master")

	g.Primary().Kill()
	trial.Must(t, g.Primary().Restart())
	refused(t, s, time.Minute, "to take over a worker")
	age(t, g, time.Minute)
	trial.Must(t, claim(t.Context(), s, time.Minute))
}

// A Kubernetes service can lead to both masters, and only the new one tells that it is the successor.
func TestAClientThatHasSeenTheNewMasterLeavesTheOld(t *testing.T) {
	t.Parallel()
	t.Run("scripted", func(t *testing.T) { leavesTheOldMaster(t, true) })
	t.Run("scripts may not call INFO", func(t *testing.T) { leavesTheOldMaster(t, false) })
}

func leavesTheOldMaster(t *testing.T, scripted bool) {
	t.Parallel()
	g, _ := replicated(t, testserver.Redis)
	old := g.Primary()
	trial.Must(t, g.Cut())
	trial.Must(t, g.Promote())
	var toOld atomic.Bool
	client := redis.NewClient(&redis.Options{MaxRetries: -1, Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		if toOld.Load() {
			return new(net.Dialer).DialContext(ctx, network, old.Addr())
		}
		return new(net.Dialer).DialContext(ctx, network, g.Primary().Addr())
	}})
	if !scripted {
		client.AddHook(noScriptedInfo{})
	}
	s := on(t, client)
	trial.Load(t, s, names.AboutKey)

	toOld.Store(true)
	do(t, admin(t, g.Primary()), "client kill type normal")
	trial.Eventually(t, func(ctx context.Context) error {
		if _, err := s.Load(ctx, names.AboutKey); err == nil || !strings.Contains(err.Error(), "old primary") {
			return fmt.Errorf("the probe gave %w", err)
		}
		return nil
	})
	if swapped, err := s.CompareAndSwap(t.Context(), "renewed", nil, []byte("1")); swapped || err == nil {
		t.Errorf("a swap on the old master gave %v, %v", swapped, err)
	}
	if toOld.Store(false); !scripted { // only a script makes the client drop its connection
		do(t, admin(t, old), "client kill type normal")
	}
	trial.Eventually(t, func(ctx context.Context) error {
		_, err := s.CompareAndSwap(ctx, "renewed", nil, []byte("2"))
		return err
	})
}

// WAIT counts replicas, whichever they are.
func TestANewReplicaDoesNotStandInForThePromotedOne(t *testing.T) {
	t.Parallel()
	g, s := replicated(t, testserver.Redis)
	master := admin(t, g.Primary())
	newcomer := admin(t, testserver.Start(t, testserver.Redis))
	do(t, newcomer, "replicaof "+strings.Replace(g.Primary().Addr(), ":", " ", 1))
	trial.Eventually(t, func(ctx context.Context) error {
		if n, err := master.Do(ctx, "wait", 2, 100).Int(); n < 2 {
			return fmt.Errorf("%d replicas, %w", n, err)
		}
		return master.Set(ctx, "other", 1, 0).Err()
	})

	// The newcomer shows only after the look, and the other is promoted before the write.
	client, racing := connect(t, g.Primary().Addr())
	client.AddHook(unheard{addr: newcomer.Options().Addr, until: new(atomic.Bool)}.promoting(func() {
		do(t, admin(t, g.Replicas()[0]), "replicaof no one")
	}))
	_ = unconfirmed(t, claim(t.Context(), racing, 0), g.Replicas()[0])
	trial.Eventually(t, func(ctx context.Context) error {
		if err := claim(ctx, s, 0); err == nil {
			t.Fatal("the old master took a claim that the new one lacks")
		} else if !strings.Contains(err.Error(), "catch up: "+g.Replicas()[0].Addr()) {
			return err
		}
		return nil
	})
}

// The other may also come while WAIT is under way, after any look.
func TestAReplicaThatReturnsDoesNotAnswerForAnother(t *testing.T) {
	t.Parallel()
	g, s := replicated(t, testserver.Redis)
	other := admin(t, testserver.Start(t, testserver.Redis))
	follow := func(addr string) { do(t, other, "replicaof "+strings.Replace(addr, ":", " ", 1)) }
	follow(g.Primary().Addr())
	trial.Eventually(t, func(ctx context.Context) error {
		if roll := storedRoll(t, g); claim(ctx, s, 0) != nil || strings.Count(roll, `"addr"`) != 2 {
			return fmt.Errorf("the roll is %s", roll)
		}
		return nil
	})
	follow(testserver.DeadAddr(t))
	trial.Eventually(t, func(ctx context.Context) error { return cmp.Or(s.Check(ctx), noted(storedRoll(t, g))) })
	age(t, g, kv.ReplicaPatience)
	trial.Eventually(t, func(ctx context.Context) error { return claim(ctx, s, 0) })

	trial.Must(t, g.Stall())
	claimed, master := make(chan error, 1), admin(t, g.Primary())
	go func() { claimed <- claim(t.Context(), s, 0) }()
	for len(claimed) == 0 && !strings.Contains(master.Info(t.Context(), "clients").Val(), "blocked_clients:1") {
		time.Sleep(time.Millisecond)
	}
	follow(g.Primary().Addr())
	_ = unconfirmed(t, <-claimed, g.Replicas()[0])
}

// unheard shows one replica as a backup, until a claim is about to be written.
type unheard struct {
	beforePipeline
	addr  string
	until *atomic.Bool
}

func (u unheard) promoting(promote func()) unheard {
	u.do = func() { u.until.Store(true); promote() }
	return u
}

func (u unheard) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if !u.until.Load() {
			_, port, _ := strings.Cut(u.addr, ":")
			editInfo(cmd, port+",state=online", "0,state=send_bulk")
		}
		return err
	}
}

// editInfo changes the INFO in a reply of the script that reads the roll, and leaves other replies alone.
func editInfo(cmd redis.Cmder, old, new string) {
	if script, ok := cmd.(*redis.Cmd); ok {
		if reply, _ := script.Val().([]any); len(reply) == 4 {
			reply[1] = strings.Replace(fmt.Sprint(reply[1]), old, new, 1)
		}
	}
}

// divert sends swaps to another server.
type divert struct {
	fakeWaitAOF
	to *redis.Client
}

func (d divert) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "eval" && len(cmd.Args()) == 8 {
			return d.to.Process(ctx, cmd)
		}
		return next(ctx, cmd)
	}
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	g, s := replicated(t, testserver.RedisCluster)
	trial.Must(t, g.Promote())
	settle(t, g, s)
	refused(t, s, time.Minute, "to take over a worker")
}

func TestTakeoversGoOnWithoutAFailover(t *testing.T) {
	t.Parallel()
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: []string{"--repl-diskless-sync-delay", "0"}})
	client, s := connect(t, server.Addr())
	trial.Must(t, claim(t.Context(), s, time.Minute))
	server.Kill()
	trial.Must(t, server.Restart())
	trial.Load(t, s, "c")
	trial.Must(t, claim(t.Context(), s, time.Minute))
	if client.HExists(t.Context(), "firn", rollField).Val() {
		t.Error("a lone master has a roll")
	}

	do(t, admin(t, testserver.Start(t, testserver.Redis)), "replicaof "+strings.Replace(server.Addr(), ":", " ", 1))
	trial.Eventually(t, func(ctx context.Context) error {
		err := claim(ctx, s, time.Minute)
		if roll := client.HGet(ctx, "firn", rollField).Val(); err == nil && !strings.Contains(roll, `"addr"`) {
			return fmt.Errorf("the roll is %s", roll)
		}
		return err
	})
}

// A WAIT that was sent again would be on a new connection, which has no writes to wait for.
func TestWaitIsNotResent(t *testing.T) {
	t.Parallel()
	g, _ := replicated(t, testserver.Redis)
	proxy := testserver.NewProxy(t, g.Primary())
	client, s := connect(t, proxy.Addr())
	settle(t, g, s)
	trial.Must(t, g.Stall())
	client.AddHook(beforePipeline{do: func() { proxy.Set(testserver.Fault{DropReply: 1}) }})
	if err := claim(t.Context(), s, 0); err == nil || kv.IsNotYet(err) || strings.Contains(err.Error(), "mismatch") || proxy.Hits() != 1 {
		t.Errorf("after %d lost replies the claim gave %v, want an unknown outcome", proxy.Hits(), err)
	}
}

type beforePipeline struct {
	fakeWaitAOF
	do func()
}

func (b beforePipeline) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "eval" {
			b.do()
		}
		return next(ctx, cmds)
	}
}

func TestWaitWithWaitAOFAndAShortTimeout(t *testing.T) {
	t.Parallel()
	g := startGroup(t, testserver.Redis)
	client := redis.NewClient(&redis.Options{Addr: g.Primary().Addr(), ReadTimeout: 990 * time.Millisecond})
	do(t, client, "config set no-appendfsync-on-rewrite yes")
	if client.Do(t.Context(), "waitaof", 0, 0, 1).Err() != nil {
		client.AddHook(fakeWaitAOF{})
	}
	s := on(t, client)
	settle(t, g, s)
	trial.Must(t, g.Stall())
	_ = unconfirmed(t, claim(t.Context(), s, 0), g.Replicas()[0])
}

// noScriptedInfo is a server that forbids INFO to scripts.
type noScriptedInfo struct{ fakeWaitAOF }

func (noScriptedInfo) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if args := cmd.Args(); cmd.Name() == "evalsha" {
			args[1] = strings.Repeat("0", 40) // so that the text follows
		} else if cmd.Name() == "eval" {
			if script, ok := args[1].(string); ok {
				args[1] = strings.ReplaceAll(script, "'INFO'", "'FORBIDDEN'")
			}
		}
		return next(ctx, cmd)
	}
}

func TestClaimsWaitWhereScriptsMayNotCallInfo(t *testing.T) {
	t.Parallel()
	g := startGroup(t, testserver.Redis)
	client, s := connect(t, g.Primary().Addr())
	client.AddHook(noScriptedInfo{})
	settle(t, g, s)
	trial.Must(t, g.Cut())
	refused(t, s, 0, "more for a replica")
}

func TestServerOnWhichClaimsCannotWaitIsRefused(t *testing.T) {
	t.Parallel()
	needsUnsafe := func(client *redis.Client, remedy string) {
		t.Helper()
		trial.Fails(t, claim(t.Context(), on(t, client), time.Minute), remedy, "unsafe=true")
		s, err := redisstore.New(client, redisstore.Options{Unsafe: true})
		trial.Must(t, err)
		trial.Must(t, claim(t.Context(), s, time.Minute))
	}
	withoutWait := func(server *testserver.Server) *redis.Client {
		do(t, admin(t, server), "ACL SETUSER app on >password ~firn +eval +evalsha +hget +hset +hscan +time +info +config|get +select")
		return redis.NewClient(&redis.Options{Addr: server.Addr(), Username: "app", Password: "password"})
	}
	lone := testserver.Start(t, testserver.Redis)
	needsUnsafe(withoutWait(lone), "+wait")
	hiding := redis.NewClient(&redis.Options{Addr: lone.Addr()})
	hiding.AddHook(posing{lines: "connected_slaves:1"})
	needsUnsafe(hiding, "does not show its replicas")

	g, _ := replicated(t, testserver.Redis)
	trial.Must(t, g.Cut())
	needsUnsafe(withoutWait(g.Primary()), "+wait")

	unsafe, err := redisstore.New(admin(t, g.Primary()), redisstore.Options{Unsafe: true})
	trial.Must(t, err)
	refused(t, unsafe, 0, "more for a replica") // to accept a risk turns off no protection
}

func TestOnlyClaimsNeedTheRoll(t *testing.T) {
	t.Parallel()
	g := startGroup(t, testserver.Redis)
	client, s := connect(t, g.Primary().Addr())
	do(t, client, "config set min-replicas-to-write 2")
	trial.Must(t, s.Check(t.Context()))
	trial.Fails(t, claim(t.Context(), s, 0), "NOREPLICAS")

	do(t, client, "config set min-replicas-to-write 0")
	do(t, client, "hset firn "+rollField+` {"v":2}`)
	trial.Fails(t, claim(t.Context(), s, 0), "format version 2")
	trial.Write(t, s)
}

// checkedAndCutOff returns a store that has passed its check, on a master that has since lost its replica.
func checkedAndCutOff(t *testing.T) (*redis.Client, *redisstore.Store) {
	g, _ := replicated(t, testserver.Redis)
	client, s := connect(t, g.Primary().Addr())
	trial.Must(t, s.Check(t.Context()))
	trial.Must(t, g.Cut())
	return client, s
}

// justReset makes INFO count a replica without a line for it, as Redis does between the reset
// of a replica's connection and its removal.
type justReset struct{ noScriptedInfo }

func (justReset) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		editInfo(cmd, "connected_slaves:0", "connected_slaves:1")
		return err
	}
}

func TestAReplicaThatInfoCountsAndOmitsIsWaitedFor(t *testing.T) {
	t.Parallel()
	client, s := checkedAndCutOff(t)
	refused(t, s, 0, "more for a replica")
	client.AddHook(justReset{})
	waits(t, claim(t.Context(), s, 0), "more for a replica")
}

// mute answers INFO with an error, as a proxy may that has lost its server for a moment.
type mute struct{ noScriptedInfo }

func (m mute) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return m.noScriptedInfo.ProcessHook(func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "info" {
			cmd.Args()[0] = "forbidden"
		}
		return next(ctx, cmd)
	})
}

func TestAnErrorInPlaceOfInfoDoesNotWaiveTheRoll(t *testing.T) {
	t.Parallel()
	client, s := checkedAndCutOff(t)
	client.AddHook(mute{})
	trial.Fails(t, claim(t.Context(), s, 0), "stopped showing its replicas")
}

// A replica that has its snapshot can be promoted, though its master has never heard from it.
func TestAReplicaCountsWhileItLoadsItsSnapshot(t *testing.T) {
	t.Parallel()
	master := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: []string{"--repl-diskless-sync-delay", "0"}})
	client, s := connect(t, master.Addr())
	trial.Must(t, claim(t.Context(), s, 0))

	replica := testserver.Start(t, testserver.Redis)
	do(t, client, "config set rdb-key-save-delay 600000000") // which holds the snapshot
	defer master.Kill()                                      // and its child
	do(t, admin(t, replica), "replicaof "+strings.Replace(master.Addr(), ":", " ", 1))
	trial.Eventually(t, func(ctx context.Context) error {
		if info := client.Info(ctx).Val(); !strings.Contains(info, "rdb_bgsave_in_progress:1") || !strings.Contains(info, "slave0:") {
			return errors.New(info)
		}
		return nil
	})
	_ = unconfirmed(t, claim(t.Context(), s, 0), replica)
}
