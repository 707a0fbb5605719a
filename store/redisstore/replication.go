package redisstore

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
)

// readScript gives the roll, and the time and the state of replication that go
// with it, unless the server forbids those to a script. READONLY makes a client
// drop its connection to a master that has been deposed: one that is a replica by
// now, or whose replication ID is in the second argument.
var readScript = redis.NewScript(`local roll = redis.call('HGET', KEYS[1], ARGV[1]) or ''
local info, time = redis.pcall('INFO', 'replication'), redis.pcall('TIME')
if type(info) ~= 'string' or time.err then return {roll} end
if info:find('\nrole:slave', 1, true) then return redis.error_reply('READONLY the server is a replica') end
local id = info:match('\nmaster_replid:(%x+)')
if id and ARGV[2]:find(id, 1, true) then return redis.error_reply('READONLY ' .. ARGV[3]) end
return {roll, info, time[1], time[2]}`)

const (
	// maxLag is how many seconds a replica may have been silent. It reports every second.
	maxLag = 3
	// maxReplicas is how many of a master's replicas are looked at.
	maxReplicas = 1000
)

// A replication is what a master says about itself and its replicas.
type replication struct {
	now time.Time
	// id names the master's history. It changes at a promotion, at a restart, with
	// the first replica, and long after the last has left. A promotion keeps the old
	// name as formerID, and the others clear that.
	id, formerID string
	offset       int64          // how far the master's writes have come
	connected    int            // how many replicas there are, in whatever state
	replicas     []roll.Replica // those of them that can come to be promoted
	hidden       bool           // the server leaves out some of this, as a managed one may
	scripted     bool           // a script could read it, so a write can check id
}

// readReplication returns the master's state and the stored roll, which is empty
// if there is none. It writes nothing.
func (h *hash) readReplication(ctx context.Context) (r replication, stored []byte, err error) {
	reply, err := readScript.Run(ctx, h.client, []string{h.key}, rollField, strings.Join(h.roll.Deposed(), ","), kv.ErrDeposed.Error()).StringSlice()
	switch {
	case err != nil:
		return r, nil, err
	case len(reply) == 1:
		r, err = h.askUnscripted(ctx)
		return r, []byte(reply[0]), err
	case len(reply) != 4:
		return r, nil, fmt.Errorf("the script that reads the replicas' state gave %d strings, not 4", len(reply))
	}
	r = parseReplication(reply[1], time.Unix(number(reply[2]), 1000*number(reply[3])))
	r.scripted = true
	return r, []byte(reply[0]), nil
}

func (h *hash) askUnscripted(ctx context.Context) (replication, error) {
	master, err := h.master(ctx)
	if err != nil {
		return replication{}, err
	}
	info, err := master.Info(ctx, "replication").Result()
	if err != nil && !denied(err) {
		return replication{}, err
	}
	if infoField(info, "role") == "slave" {
		return replication{}, errReplica
	}
	now, err := master.Time(ctx).Result()
	return parseReplication(info, now), err
}

func parseReplication(info string, now time.Time) replication {
	r := replication{
		now:       now,
		id:        infoField(info, "master_replid"),
		offset:    number(infoField(info, "master_repl_offset")),
		connected: int(number(infoField(info, "connected_slaves"))),
	}
	if former := infoField(info, "master_replid2"); strings.Trim(former, "0") != "" {
		r.formerID = former
	}
	r.hidden = r.connected < 0 || r.connected > 0 && r.id == ""
	for i := range min(r.connected, maxReplicas) {
		replica := map[string]string{}
		for _, pair := range strings.Split(infoField(info, "slave"+strconv.Itoa(i)), ",") {
			name, value, _ := strings.Cut(pair, "=")
			replica[name] = value
		}
		offset, lag := number(replica["offset"]), number(replica["lag"])
		name := net.JoinHostPort(replica["ip"], replica["port"])
		switch {
		case replica["state"] == "" || offset < 0 || replica["lag"] == "": // a lag can be -1, as it compares two clocks
			r.hidden = true
		case replica["state"] == "online" && offset > 0:
			r.replicas = append(r.replicas, roll.Replica{Name: name, Position: offset, Away: lag > maxLag})
		// One that has yet to report is loading a snapshot, which lacks every later write. Without a
		// port it is a backup, and Valkey can show a second connection for the snapshot.
		case replica["port"] != "0" && replica["type"] != "rdb-channel":
			r.replicas = append(r.replicas, roll.Replica{Name: name, Away: true})
		}
	}
	return r
}

// number returns -1 for a text that is none.
func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return n
}
