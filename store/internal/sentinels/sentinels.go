// Package sentinels asks the Sentinels of a Redis master whether it is still their master.
// One alone is no evidence, since it can be cut off together with an old master.
package sentinels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// heardWithin is how lately the master must have answered a Sentinel, which pings it every
// second. Its flags will not do: by default they change after 30 s, as a replica is written off.
const heardWithin = 5 * time.Second

// ErrOutOfReach is in the error of a question that no Sentinel has answered.
var ErrOutOfReach = errors.New("no Sentinel answers")

// A Panel is the Sentinels of one master. It is safe for concurrent use.
type Panel struct {
	master string
	given  []string
	// logins are tried in turn while a Sentinel asks for one. Their Addr does not count.
	logins []redis.Options

	mu    sync.Mutex
	named []string // by the Sentinel that answered last
}

// New returns the panel of the master with a name, of which some or all are at addrs.
func New(master string, addrs []string, logins ...redis.Options) *Panel {
	return &Panel{master: master, given: slices.Compact(slices.Sorted(slices.Values(addrs))), logins: logins}
}

// Vouch returns nil if so many Sentinels name the master with that run ID, and hear from it,
// that the rest are no majority. One that was reset or restarted while cut off has forgotten
// the far ones, so there are at least as many as were given, and as its quorum implies.
func (p *Panel) Vouch(ctx context.Context, runID string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	words, asked, waiting := make(chan word), map[string]bool{}, 0
	ask := func(addrs []string) {
		for _, addr := range addrs {
			if !asked[addr] {
				asked[addr], waiting = true, waiting+1
				go func() {
					select {
					case words <- p.ask(ctx, addr):
					case <-ctx.Done():
					}
				}()
			}
		}
	}
	p.mu.Lock()
	ask(slices.Concat(p.given, p.named))
	p.mu.Unlock()

	heard, agree := map[string]bool{}, map[string]bool{} // by ID, since a Sentinel can have two addresses
	silent, known := len(p.given), 1
	all := func() int { return max(known, len(heard)+silent) }
	var failure error
	for ; waiting > 0 && 2*len(agree) < all(); waiting-- {
		var w word
		select {
		case w = <-words:
		case <-ctx.Done():
			w.err, waiting = ctx.Err(), 0
		}
		if failure = cmp.Or(failure, w.err); w.err != nil {
			continue
		}
		ask(p.learn(w))

		if heard[w.id] = true; slices.Contains(p.given, w.addr) {
			silent--
		}
		if known = max(known, w.peers()); w.vouches(runID) {
			agree[w.id] = true
		}
	}
	switch {
	case 2*len(agree) >= all():
		return nil
	case len(heard) == 0:
		return fmt.Errorf("%w: %w", ErrOutOfReach, failure)
	}
	doubt := fmt.Errorf("no majority of the Sentinels names this master and hears from it (%d of %d do, going by their lists, "+
		"their quorum and the URL); if some are gone for good, take them out of the URL, run SENTINEL RESET and see that the quorum fits", len(agree), all())
	if failure != nil {
		return fmt.Errorf("%w; one does not answer: %w", doubt, failure)
	}
	return doubt
}

// learn returns the addresses of the others that a Sentinel names, and keeps them for the next question.
func (p *Panel) learn(w word) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named = slices.Collect(maps.Values(w.others))
	return p.named
}

// A word is what one Sentinel says.
type word struct {
	addr, id string
	master   map[string]string
	others   map[string]string // the other Sentinels' addresses, by their IDs
	err      error
}

func (w word) vouches(runID string) bool {
	silence, err := time.ParseDuration(w.master["last-ok-ping-reply"] + "ms")
	return w.master["runid"] == runID && w.master["flags"] == "master" && err == nil && silence < heardWithin
}

// peers returns how many Sentinels there are by this one's account. If it knows fewer than
// its quorum it has forgotten some, and the quorum is taken for a bare majority.
func (w word) peers() int {
	if quorum, _ := strconv.Atoi(w.master["quorum"]); len(w.others)+1 < quorum {
		return 2*quorum - 1
	}
	return len(w.others) + 1
}

func (p *Panel) ask(ctx context.Context, addr string) (w word) {
	for _, login := range p.logins {
		login.Addr, login.MaxRetries, login.ContextTimeoutEnabled, login.DisableIdentity, login.Protocol = addr, -1, true, true, 2
		sentinel := redis.NewSentinelClient(&login)
		w = hear(ctx, sentinel, p.master)
		sentinel.Close()
		if !redis.HasErrorPrefix(w.err, "NOAUTH") {
			break
		}
	}
	w.addr = addr
	return w
}

func hear(ctx context.Context, sentinel *redis.SentinelClient, master string) (w word) {
	if w.master, w.err = sentinel.Master(ctx, master).Result(); w.err != nil {
		return w
	}
	others, err := sentinel.Sentinels(ctx, master).Result()
	if err != nil {
		return word{err: err}
	}
	w.others = map[string]string{}
	for _, other := range others {
		w.others[other["runid"]] = net.JoinHostPort(other["ip"], other["port"])
	}
	id := redis.NewStringCmd(ctx, "sentinel", "myid")
	w.err = sentinel.Process(ctx, id)
	w.id = id.Val()
	if _, refused := errors.AsType[redis.Error](w.err); refused { // before Redis 6.2, or by an ACL; no two Sentinels know the same others
		w.id, w.err = strings.Join(slices.Sorted(maps.Keys(w.others)), " "), nil
	}
	return w
}
