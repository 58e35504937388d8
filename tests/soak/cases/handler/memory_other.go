//go:build !linux

package main

import "errors"

func exhaustMemory() error { return errors.ErrUnsupported }
