package sqlrule

import (
	"cmp"
	"fmt"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

func (c *compiler) statement(s *statement) func(*Message) error {
	target := cmp.Or(s.Set, s.Remove)
	switch {
	case target.Computed != nil:
		c.fail(target.Pos.Offset, "SET and REMOVE need a property's name")
		return nil
	case s.Remove != nil:
		return c.remove(target)
	case target.isSystem():
		return c.setSystem(target, c.value(c.sum(s.Value)))
	}
	name, source := target.name(), c.sum(s.Value)
	evaluate := c.value(source)
	if source.property != nil && !source.property.isSystem() {
		evaluate = c.custom(source.property, copyOf)
	}
	return func(m *Message) error {
		value, err := evaluate(m)
		key, old, _ := m.find(name)
		m.Properties[key] = convert(value, old)
		return err
	}
}

// copyOf keeps the type of a value such as a decimal, which widening would round.
func copyOf(value any, _ bool) any {
	switch value.(type) {
	case amqp.Opaque, amqp.Described:
		return value
	}
	return widen(value)
}

func (c *compiler) remove(target *reference) func(*Message) error {
	if target.isSystem() {
		c.fail(target.Pos.Offset, "only a custom property can be removed: SET a system property to NULL")
	}
	name := target.name()
	return func(m *Message) error {
		key, _, _ := m.find(name)
		delete(m.Properties, key)
		return nil
	}
}

func (c *compiler) setSystem(target *reference, evaluate evaluator) func(*Message) error {
	p := c.system(target)
	if p.set == nil {
		c.fail(target.Pos.Offset, "sys.%s is the broker's to set", target.name())
	}
	return func(m *Message) error {
		value, err := evaluate(m)
		if err == nil && !p.set(m, value) {
			return fmt.Errorf("sys.%s cannot be set to %s", target.name(), kindOf(value))
		}
		return err
	}
}
