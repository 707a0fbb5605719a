package store

import "errors"

func openKubernetes(string) (Store, error) { return nil, errors.ErrUnsupported }
