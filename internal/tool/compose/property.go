package compose

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/google/uuid"
)

// cloudEventsPrefix starts the name of a CloudEvent's attribute, so cloudEvents:time is a name with no type.
const cloudEventsPrefix = "cloudEvents:"

// Property reads a custom property written as name=text or name:type=value. The
// type is never guessed, since 007 and 1e3 are as often text as numbers.
func Property(s string) (name string, value any, err error) {
	name, literal, ok := strings.Cut(s, "=")
	kind := "string"
	if colon := strings.LastIndex(name, ":"); colon >= 0 && !strings.EqualFold(name[:colon+1], cloudEventsPrefix) {
		name, kind = name[:colon], name[colon+1:]
	}
	if !ok || name == "" {
		return "", nil, fmt.Errorf("%q is not a property: write name=text or name:type=value", s)
	}

	var example string
	switch kind {
	case "string":
		value = literal
	case "int":
		example = "42"
		value, err = strconv.ParseInt(literal, 10, 64)
	case "float":
		example = "2.5"
		value, err = strconv.ParseFloat(literal, 64)
	case "bool":
		example = "true"
		value, err = strconv.ParseBool(literal)
	case "time":
		example = "2030-01-02T15:04:05Z"
		value, err = time.Parse(time.RFC3339, literal)
	case "uuid":
		example = "0f8fad5b-d9cb-469f-a165-70867728950e"
		var parsed uuid.UUID
		parsed, err = uuid.Parse(literal)
		value = amqp.UUID(parsed)
	default:
		return "", nil, fmt.Errorf("%q has the unknown type %q: use string, int, float, bool, time or uuid, or write %s:%s:string=… if that is a part of the name", s, kind, name, kind)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%q is not of type %s: write the value like %s", s, kind, example)
	}
	return name, value, nil
}
