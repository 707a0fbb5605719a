package store

import (
	"errors"

	"github.com/firn-id/firn/internal/storeurl"
)

func openLender(*storeurl.URL, bool) (Store, error) { return nil, errors.ErrUnsupported }
