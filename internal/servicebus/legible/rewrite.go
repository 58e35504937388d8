package legible

import (
	"fmt"
	"slices"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

const (
	propertiesSection uint64 = 0x74
	valueSection      uint64 = 0x77
)

// rewriteMessage returns a message with stand-ins, and whether it needed any.
// Only the outermost can be the answer to a peek.
func rewriteMessage(encoded []byte, outermost bool) (_ []byte, changed bool) {
	var sections []any
	var isStored bool // and not an answer of the broker's, whose symbols the SDK reads
	for rest := encoded; len(rest) > 0; {
		value, next, err := amqp.Decode(rest)
		section, ok := value.(amqp.Described)
		if err != nil || !ok {
			return encoded, false
		}
		if amqp.HasDeep(section.Value) {
			section.Value, changed = replaceDeep(section), true
		}
		fields, _ := section.Value.(amqp.Map)
		switch code, _ := section.Descriptor.(uint64); {
		case code == annotationsSection:
			isStored = fields.Get("x-opt-sequence-number") != nil
		case code == propertiesSection:
			changed = rewriteReason(fields) || changed
			for i := 0; isStored && i < len(fields); i++ {
				fields[i].Value = replaceSymbol(fields[i].Value, &changed)
			}
		case code == valueSection && outermost:
			changed = rewritePeeked(fields) || changed
		}
		sections, rest = append(sections, replace(section, &changed)), next
	}
	if !changed {
		return encoded, false
	}
	var out []byte
	for _, section := range sections {
		out = amqp.Append(out, section)
	}
	return out, true
}

// rewriteReason makes text of the two properties that the SDK takes for strings.
func rewriteReason(properties amqp.Map) (changed bool) {
	for i, p := range properties {
		_, isText := p.Value.(string)
		if name := amqp.Text(p.Key); !isText && (name == "DeadLetterReason" || name == "DeadLetterErrorDescription") {
			properties[i].Value, changed = "", true
			if p.Value != nil {
				properties[i].Value = fmt.Sprint(p.Value)
			}
		}
	}
	return changed
}

// rewritePeeked reaches the messages inside the answer to a peek.
func rewritePeeked(answer amqp.Map) (changed bool) {
	for _, item := range amqp.Items(answer.Get("messages")) {
		fields, _ := item.(amqp.Map)
		for i, field := range fields {
			if encoded, ok := field.Value.([]byte); ok && amqp.Text(field.Key) == "message" {
				rewritten, needed := rewriteMessage(encoded, false)
				fields[i].Value, changed = rewritten, changed || needed
			}
		}
	}
	return changed
}

// replaceDeep returns a section's value with a stand-in for each part that is nested too deep.
// Spelling such a part would take time and memory in the square of its depth.
func replaceDeep(section amqp.Described) any {
	brief := func(part any) any {
		if amqp.HasDeep(part) {
			return standIn(deepPrefix, part, "(a value that is nested too deep to show)")
		}
		return part
	}
	if section.Descriptor == valueSection {
		return brief(section.Value)
	}
	switch v := section.Value.(type) {
	case amqp.Map:
		for i := range v {
			v[i] = amqp.Entry{Key: brief(v[i].Key), Value: brief(v[i].Value)}
		}
	case []any:
		for i := range v {
			v[i] = brief(v[i])
		}
	}
	return section.Value
}

// replaceSymbol keeps a property that is a symbol from being read, and so sent again, as a string.
func replaceSymbol(value any, changed *bool) any {
	switch v := value.(type) {
	case amqp.Symbol:
		*changed = true
		return standIn(scalarPrefix, v, string(v))
	case amqp.Described:
		v.Value = replaceSymbol(v.Value, changed)
		return v
	}
	return value
}

// replace returns value with a stand-in for each decimal and char, and sets changed if it had one.
func replace(value any, changed *bool) any {
	switch v := value.(type) {
	case amqp.Opaque:
		*changed = true
		return standIn(scalarPrefix, v, v.String())
	case amqp.Described:
		v.Value = replace(v.Value, changed)
		return v
	case amqp.Map:
		for i := range v {
			v[i].Value = replace(v[i].Value, changed)
		}
	case []any:
		for i := range v {
			v[i] = replace(v[i], changed)
		}
	case amqp.Array:
		if slices.ContainsFunc(v, isOpaque) { // the SDK reads no array of described values
			return replace([]any(v), changed)
		}
	}
	return value
}

func isOpaque(value any) bool {
	_, ok := value.(amqp.Opaque)
	return ok
}
