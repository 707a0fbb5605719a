package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// A section measures one thing and adds it to the report.
type section struct {
	name       string
	layout     contender.Layout // the one that most limits who can take part, unless -layout names another
	contenders string           // unless -only names others
	measure    func(*options, []contender.Contender, *report) error
}

const (
	steps = "mutex,cas,atomicnode,ring,shards,cached,"
	peers = ",bwmarrin,sonyflake,xid,ulid,uuid4,uuid7"
)

var sections = []section{
	{"rates", contender.Standard, "atomicnode,cached,local,sketch" + peers, measureRates},
	{"cost", contender.Standard, steps + "atomicnode-ctx,cached-ctx,cached-shard,cached-noring,local,fill,pinned,per-p,swap,increment,uuid4-pool,uuid7-pool" + peers, measureCost},
	{"latency", contender.Standard, "noop,mutex,atomicnode,cached-noring,cached,local,uuid4-pool,uuid7-pool" + peers, measureLatency},
	{"sustained", contender.Standard, steps + "cached-128,local-128,fill-128" + peers, measureSustained},
	{"burst", contender.Seconds, "cached,local,fill", measureBurst},
	{"idle", contender.Standard, "atomicnode,shards,cached,bwmarrin", measureIdle},
	{"heap", contender.Standard, "atomicnode,ring,shards,cached-noring,cached,bwmarrin,sonyflake", measureHeap},
	{"duplicates", contender.Standard, steps + "cached-noring,cached-128,local,local-128,fill,fill-128,uuid4-pool,uuid7-pool" + peers, measureDuplicates},
}

// measure runs the sections, and writes what it has even if some of them fail.
func measure(o *options, stdout, stderr io.Writer) error {
	if err := os.MkdirAll(o.out, 0o777); err != nil {
		return err
	}
	r := newReport(o)
	var errs []error
	for _, s := range sections {
		if !slices.Contains(o.sections, s.name) {
			continue
		}
		contenders, err := o.contenders(s.contenders)
		if err != nil {
			return err
		}
		contenders, unfit := o.fitting(contenders, s.layout)
		r.introduce(contenders)
		start := time.Now()
		fmt.Fprintf(stderr, "%s: ", s.name)
		if len(contenders) == 0 {
			errs = append(errs, fmt.Errorf("%s: no contender can follow the layout; choose others with -only", s.name))
		} else if err := s.measure(o, contenders, r); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
			r.paragraph("**The %s section failed: %v**", s.name, err)
		}
		if len(unfit) > 0 {
			r.paragraph("Left out, since they cannot follow the layout: %s.", strings.Join(unfit, ", "))
		}
		fmt.Fprintln(stderr, time.Since(start).Round(100*time.Millisecond))
	}
	return errors.Join(append(errs, r.write(stdout))...)
}
