package amqp

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	peer "github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
)

var everyType = []any{
	nil, true, false, uint8(1), uint16(2), uint32(3), uint64(math.MaxUint64), int8(-1), int16(-2), int32(-3), int64(math.MinInt64),
	float32(1.5), 2.5, time.UnixMilli(-5).UTC(), uuid.UUID{1, 2}, []byte{0}, "größe", Symbol("s"), Opaque{codeChar, 0, 0, 0, 'x'},
	[]any{}, Array{}, Array{Symbol("a"), Symbol("b")}, Array{Array{true}, Array{int64(1), int64(2)}},
	Map{{"k", nil}, {int64(1), Map{}}}, Described{Symbol("d"), int64(1)}, Described{uint64(0x137000000c), "id"},
}

var frames = []Frame{
	{},
	{SASL: true, Body: &SASLInit{Mechanism: "PLAIN"}},
	{Body: &Open{ContainerID: "c", MaxFrameSize: new(uint32(512))}},
	{Channel: 7, Body: &Attach{Name: "n", IsReceiver: true, Source: &Source{Address: "q", Filter: Map{{Symbol("f"), nil}}}, Target: &Target{}}},
	{Body: &Transfer{DeliveryID: new(uint32(0)), More: true}, Payload: []byte("part")},
	{Body: &Disposition{State: &Rejected{Error: &Error{Condition: "c"}}}},
}

func TestValuesSurviveARoundTrip(t *testing.T) {
	got, rest, err := Decode(Append(nil, everyType))
	if diff := cmp.Diff(everyType, got); err != nil || len(rest) > 0 || diff != "" {
		t.Errorf("error %v, %d bytes left (-want +got):\n%s", err, len(rest), diff)
	}
}

func TestFramesSurviveARoundTrip(t *testing.T) {
	for _, want := range frames {
		got, err := ReadFrame(bytes.NewReader(want.Append(nil)))
		if len(got.Payload) == 0 {
			got.Payload = nil
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}
}

// Another implementation writes the compact forms, which Append never does.
func TestReadsWhatAnotherLibraryWrites(t *testing.T) {
	encoded, err := (&peer.Message{Value: []any{
		true, false, uint32(0), uint32(9), uint64(0), uint64(9), int32(-9), int64(-9), "s", []byte{1}, []any{}, map[string]any{"k": "v"}, []int64{1, -2},
	}}).MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	want := []any{
		true, false, uint32(0), uint32(9), uint64(0), uint64(9), int32(-9), int64(-9), "s", []byte{1}, []any{}, Map{{"k", "v"}}, Array{int64(1), int64(-2)},
	}
	m, err := ParseMessage(encoded)
	if diff := cmp.Diff(want, m.Value); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestMalformedInput(t *testing.T) {
	value := func(b []byte) error { _, _, err := Decode(b); return err }
	frame := func(b []byte) error { _, err := ReadFrame(bytes.NewReader(b)); return err }
	message := func(sections ...any) error {
		var b []byte
		for _, s := range sections {
			b = Append(b, s)
		}
		_, err := ParseMessage(b)
		return err
	}
	for name, err := range map[string]error{
		"empty":                 value(nil),
		"unknown code":          value([]byte{0x01}),
		"short string":          value([]byte{codeString, 0xff, 0xff, 0xff, 0xff, 'a'}),
		"billions of nulls":     value([]byte{codeArray, 0, 0, 0, 5, 0xff, 0xff, 0xff, 0xff, codeNull}),
		"key without value":     value([]byte{codeMap8, 2, 1, codeNull}),
		"list with extra bytes": value([]byte{codeList8, 3, 1, codeNull, codeNull}),
		"endless descriptors":   value(make([]byte, 1<<20)),
		"huge frame":            frame([]byte{0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0}),
		"tiny frame":            frame([]byte{0, 0, 0, 4, 2, 0, 0, 0}),
		"field of wrong type":   frame(Frame{Body: Described{uint64(0x16), []any{"handle"}}}.Append(nil)),
		"not a section":         message("text"),
		"sections out of order": message(&Properties{}, &Header{}),
		"data that is text":     message(Described{sectionData, "text"}),
	} {
		if !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

// FuzzDecode checks that no input panics, and that whatever is read can be written and read again.
func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, everyType))
	f.Add(Message{Header: &Header{}, Properties: &Properties{MessageID: "id"}, ApplicationProperties: Map{{"k", "v"}}, Data: [][]byte{{1}}}.Append(nil))
	for _, frame := range frames {
		f.Add(frame.Append(nil))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if value, _, err := Decode(b); err == nil {
			written := Append(nil, value)
			again, _, err := Decode(written)
			if err != nil || !bytes.Equal(Append(nil, again), written) {
				t.Errorf("%#v came back as %#v, error %v", value, again, err)
			}
		}
		if m, err := ParseMessage(b); err == nil {
			if _, err := ParseMessage(m.Append(nil)); err != nil {
				t.Errorf("%#v cannot be read back: %v", m, err)
			}
		}
		if frame, err := ReadFrame(bytes.NewReader(b)); err == nil {
			frame.Append(nil)
		}
	})
}

func TestWhatIsNestedTooDeepIsKeptUnread(t *testing.T) {
	for name, wrap := range map[string]func(any) any{
		"lists":       func(v any) any { return []any{v, "after"} },
		"arrays":      func(v any) any { return Array{v} },
		"keys":        func(v any) any { return Map{{v, "after"}} },
		"values":      func(v any) any { return Described{nil, v} },
		"descriptors": func(v any) any { return Described{v, "after"} },
	} {
		var nested any = "core"
		for depth := 1; depth <= 2*MaxDepth; depth++ {
			nested = wrap(nested)
			encoded := Append(nil, nested)
			value, rest, err := Decode(append(encoded, codeNull))
			if err != nil || len(rest) != 1 || HasDeep(value) != (depth > MaxDepth) || string(Append(nil, value)) != string(encoded) {
				t.Fatalf("%d %s: %v, with %d bytes left and HasDeep %t", depth, name, err, len(rest), HasDeep(value))
			}
		}
	}
}
