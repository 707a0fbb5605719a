package store

import (
	"github.com/firn-id/firn/store/httpstore"
	"github.com/firn-id/firn/store/internal/storeurl"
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
