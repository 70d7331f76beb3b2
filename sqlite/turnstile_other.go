//go:build !unix

package sqlite

import "github.com/gofrs/flock"

func turnstileOf(path string) turnstile { return flock.New(path + turnstileSuffix) }
