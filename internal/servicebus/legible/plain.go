package legible

import "github.com/sbfunc/sbfunc/internal/format/amqp"

// The functions here tell, without decoding, that there is nothing to rewrite. That is
// so for nearly every frame. In any doubt they say no.

const (
	transferFrame uint64 = 0x14
	detachFrame   uint64 = 0x16
	closeFrame    uint64 = 0x18

	headerSection              uint64 = 0x70
	deliveryAnnotationsSection uint64 = 0x71
	annotationsSection         uint64 = 0x72
	builtInSection             uint64 = 0x73
	dataSection                uint64 = 0x75
)

// The kinds of the fields of the two sections that are lists. Each may also be null.
var (
	headerFields  = []amqp.Kind{amqp.KindBool, amqp.KindUbyte, amqp.KindUint, amqp.KindBool, amqp.KindUint}
	builtInFields = []amqp.Kind{
		amqp.KindScalar, amqp.KindBinary, amqp.KindText, amqp.KindText, amqp.KindText, amqp.KindScalar, amqp.KindText, amqp.KindText,
		amqp.KindTimestamp, amqp.KindTimestamp, amqp.KindText, amqp.KindUint, amqp.KindText,
	}
)

func plainFrame(frame []byte) bool {
	const headerSize, moreField = 8, 5
	if frame[4] != headerSize/4 {
		return false
	}
	body := amqp.Scanner(frame[headerSize:])
	if descriptor := body.Descriptor(); descriptor != transferFrame {
		return descriptor != 0 && descriptor != detachFrame && descriptor != closeFrame
	}
	transfer := body.Next()
	fields, _ := transfer.Elements()
	for range moreField {
		fields.Next()
	}
	return transfer.Kind == amqp.KindList && !fields.Next().IsTrue() && plainMessage(body)
}

func plainMessage(sections amqp.Scanner) bool {
	for len(sections) > 0 {
		var plain bool
		switch descriptor, section := sections.Descriptor(), sections.Next(); descriptor {
		case headerSection:
			plain = plainList(section, headerFields)
		case builtInSection:
			plain = plainList(section, builtInFields)
		case deliveryAnnotationsSection, annotationsSection:
			plain = plainMap(section, amqp.KindScalar)
		case propertiesSection:
			plain = plainMap(section, amqp.KindScalar&^amqp.KindSymbol)
		case dataSection:
			plain = section.Kind == amqp.KindBinary
		}
		if !plain {
			return false
		}
	}
	return true
}

func plainList(list amqp.Token, kinds []amqp.Kind) bool {
	fields, count := list.Elements()
	if list.Kind != amqp.KindList || count < 0 || count > len(kinds) {
		return false
	}
	for _, kind := range kinds[:count] {
		if fields.Next().Kind&(kind|amqp.KindNull) == 0 {
			return false
		}
	}
	return len(fields) == 0
}

func plainMap(m amqp.Token, allowed amqp.Kind) bool {
	entries, count := m.Elements()
	if m.Kind != amqp.KindMap || count < 0 || count%2 != 0 {
		return false
	}
	for range count / 2 {
		key, value := entries.Next(), entries.Next()
		if key.Kind&amqp.KindText == 0 || value.Kind&allowed&kindOf(key.Content) == 0 {
			return false
		}
	}
	return len(entries) == 0
}

// kindOf returns the kinds that [tryReading] allows for a property or an annotation.
func kindOf(name []byte) amqp.Kind {
	switch string(name) {
	case "DeadLetterReason", "DeadLetterErrorDescription", "x-opt-partition-key", "x-opt-deadletter-source":
		return amqp.KindText
	case "x-opt-scheduled-enqueue-time":
		return amqp.KindTimestamp
	case "x-opt-enqueue-sequence-number":
		return amqp.KindLong
	}
	return amqp.KindScalar
}
