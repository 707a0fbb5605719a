package store

import (
	"github.com/firn-id/firn/internal/storeurl"
	"github.com/firn-id/firn/store/httpstore"
)

func openLender(u *storeurl.URL, unsafe bool) (Store, error) {
	if unsafe {
		return nil, storeurl.Bad("unsafe belongs in the lender's own --store")
	}
	s, err := httpstore.New(u.Reveal(), httpstore.Options{})
	if err != nil {
		return nil, err
	}
	return s, nil
}
