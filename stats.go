package firn

import "time"

// Stats describes a generator. Its fields are read one after another, so under
// load they may lag and need not agree exactly. Counters never decrease.
type Stats struct {
	// Workers lists the workers held, the first one leased in front.
	Workers []int64
	// ReserveLeft is how long the generator can go on without the store.
	ReserveLeft time.Duration
	// Lead is how far the next ID's tick is ahead of the generator's clock.
	Lead time.Duration
	// ClockOffset is the generator's clock minus the wall clock. It is zero
	// except after a step that the generator did not follow.
	ClockOffset time.Duration
	// LayoutLeft is the time until the layout's last tick ends.
	LayoutLeft time.Duration

	// Issued counts the IDs handed out. A block counts whole from when a caller
	// starts on it until it is dropped. Under load it can lag for a moment.
	Issued uint64
	// Waits counts the calls that had to wait.
	Waits uint64
	// RingMisses counts the blocks that callers of cachedgen minted themselves
	// because the ring was empty while the filler ran.
	RingMisses uint64
	// StepsBack and StepsForward count the steps seen in the wall clock.
	StepsBack, StepsForward uint64
	// WorkersLost counts the workers that another process took over.
	WorkersLost uint64
	// LostWrites counts the reservations that the store has lost, or that a clone
	// of this process has overwritten, but not renewals whose loss harms nothing.
	// The log says of each whether another process has held the same worker, and
	// then which IDs may repeat.
	LostWrites uint64
	// ReplicasWrittenOff is how many of the store's replicas firn has gone on without, and
	// have not caught up as of the latest renewal. To promote one can repeat IDs. The log names them.
	ReplicasWrittenOff int

	// StoreCalls counts the calls to the store, StoreErrors those that failed,
	// and StoreTime adds up how long they took.
	StoreCalls, StoreErrors uint64
	StoreTime               time.Duration
	// LastStoreError is the error of the latest write to the store, or else of
	// the latest call: nil while the store works.
	LastStoreError error
}
