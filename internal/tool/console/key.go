package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/reply"
)

// A key names a group of dead letters. It follows from their text alone, so a link
// with one works in any console.
type key uint64

func keyOf(text string) key {
	sum := sha256.Sum256([]byte(text))
	return key(binary.BigEndian.Uint64(sum[:]))
}

// reasonKey is the key of a reason as a row shows it and a link names it, in any letter case.
func reasonKey(shown string) key { return keyOf(messages.ReasonKey(shown)) }

func shownReason(m *messages.Message) string { return shorten(m.Reason, longestText) }

// similarity is equal for the dead letters of one reason that belong in one group.
func similarity(m *messages.Message) string {
	if m.Reason == reply.ReasonUnknownType {
		return cmp.Or(m.Type(), pattern(m.Description))
	}
	return pattern(m.Description)
}

func (k key) String() string { return fmt.Sprintf("%016x", uint64(k)) }

// parseKey returns a key that names no group if text is not one.
func parseKey(text string) key {
	k, _ := strconv.ParseUint(text, 16, 64)
	return key(k)
}
