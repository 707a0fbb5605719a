package segment

import (
	"context"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
)

// A namespace is where a set's tags are. It is nil for Leaf's table, which has none.
type namespace struct {
	client *kv.Client
	name   string
	// proof is the key of a record that has shown it to exist. It is under the set's mu.
	proof string
}

// admitTag precedes each creation of a tag, since one in an emptied store would start again at 1.
func (s *Set) admitTag(ctx context.Context) error {
	ns := s.namespace
	if ns == nil {
		return nil
	}
	s.mu.Lock()
	proof := ns.proof
	s.mu.Unlock()
	proof, err := crew.InTurn(ctx, s.crew, func() (string, error) {
		if value, err := ns.client.Load(ctx, proof); value != nil || err != nil {
			return proof, err
		}
		return ns.client.Admit(ctx, ns.name)
	})
	if proof != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		ns.proof = proof
	}
	return err
}
