package amqp

import "slices"

// MaxDepth is how many levels of lists, maps, arrays and described values [Decode] opens.
const MaxDepth = 64

// Deep is the encoding of a value below [MaxDepth]. Like Azure, a server can pass it on unread.
type Deep []byte

// HasDeep reports whether a decoded value has a [Deep] in it.
func HasDeep(value any) bool {
	switch v := value.(type) {
	case Deep:
		return true
	case Described:
		return HasDeep(v.Descriptor) || HasDeep(v.Value)
	case Map:
		return slices.ContainsFunc(v, func(e Entry) bool { return HasDeep(e.Key) || HasDeep(e.Value) })
	}
	return slices.ContainsFunc(Items(value), HasDeep)
}

// Split finds the end of the value at the front of b, at any depth. It does not look inside a list, map or array.
func Split(b []byte) (value, rest []byte, err error) {
	if len(b) == 0 {
		return nil, nil, errTruncated
	}
	rest, err = skip(b[0], b[1:])
	return b[:len(b)-len(rest)], rest, err
}

// skip returns what follows the value that has this format code.
func skip(code byte, b []byte) (rest []byte, err error) {
	for unread := 1; ; code, b = b[0], b[1:] {
		if code == codeDescribed {
			unread++ // it is two values: a descriptor, and what that describes
		} else if _, b, err = cutContent(code, b); err != nil {
			return nil, err
		} else if unread--; unread == 0 {
			return b, nil
		}
		if len(b) == 0 {
			return nil, errTruncated
		}
	}
}
