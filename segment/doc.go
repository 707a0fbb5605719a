// Package segment hands out dense numbers (1, 2, 3) from a counter per tag,
// at the cost of one atomic add each.
//
//	set, err := segment.New(ctx, segment.Config{Store: store})
//	err = set.Ensure(ctx, segment.Tag{Name: "invoice"})
//	invoices, err := set.Counter(ctx, "invoice")
//	n, err := invoices.Next() // 1
//
// A counter reserves a range in the store by compare-and-swap, issues from it
// only after the store has said yes, and fetches the next range in the
// background. So, under the two assumptions in docs/guarantees.md:
//
//   - No number of a tag is issued twice, wherever a process is killed or paused.
//   - The numbers of one [Counter] ascend, across all goroutines. Those of
//     different processes interleave a range at a time.
//   - There are gaps. A crash loses what the process had buffered, and so does
//     [Set.Close] once somebody else has reserved past it.
//
// On a [firn.StoreClaimer] the first also holds through a failover;
// docs/failover.md has the terms.
//
// [Dated] makes dated order numbers. [Config.LeafDB] works on the
// table of Meituan Leaf, beside running Leaf servers.
package segment
