package servicebus

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// FromSDK returns a received or peeked message with the types and spellings that
// the Functions host gives it, so that a process sees the same message either way.
//
// The host refuses most AMQP value and sequence bodies. Here a string or binary
// value is the body exactly, and any other is JSON.
func FromSDK(m *azservicebus.ReceivedMessage) *message.Message {
	raw := orZero(m.RawAMQPMessage)
	builtIn := orZero(raw.Properties)
	out := &message.Message{
		Body:             bodyBytes(raw.Body),
		MessageID:        idText(builtIn.MessageID),
		CorrelationID:    idText(builtIn.CorrelationID),
		SessionID:        orZero(m.SessionID),
		ReplyTo:          orZero(m.ReplyTo),
		ReplyToSessionID: orZero(m.ReplyToSessionID),
		Label:            orZero(m.Subject),
		ContentType:      orZero(m.ContentType),
		To:               orZero(m.To),
		PartitionKey:     orZero(m.PartitionKey),
		DeadLetterSource: orZero(m.DeadLetterSource),
		LockToken:        m.LockToken,
		DeliveryCount:    int64(m.DeliveryCount),
		SequenceNumber:   orZero(m.SequenceNumber),
		EnqueuedTime:     hostDate(orZero(m.EnqueuedTime)),
	}
	// The absolute time comes first, because AMQP's time to live ends at 49 days.
	if builtIn.AbsoluteExpiryTime != nil {
		out.ExpiresAt = hostDate(*builtIn.AbsoluteExpiryTime)
	} else if ttl := orZero(m.TimeToLive); ttl > 0 {
		out.ExpiresAt = hostDate(orZero(m.EnqueuedTime).Add(ttl))
	}
	if len(m.ApplicationProperties) > 0 {
		out.Properties = make(map[string]any, len(m.ApplicationProperties))
		for name, value := range m.ApplicationProperties {
			plain := hostValue(value)
			if out.Properties[name] = plain; !isExact(value, plain) {
				if out.Typed == nil {
					out.Typed = map[string]any{}
				}
				out.Typed[name] = legible.Restore(value)
			}
		}
	}
	return out
}

// isExact reports whether sending plain would put value on the wire again.
func isExact(value, plain any) bool {
	switch value.(type) {
	case nil, string, bool, int64, float64:
		return value == plain // which NaN and the infinities are not
	}
	return false
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// idText also returns an id that is a UUID or a number, which the SDK drops.
func idText(id any) string {
	if id == nil {
		return ""
	}
	return fmt.Sprint(id)
}

// hostDate has whole seconds. It is zero for .NET's "not set" and "never", the years 1 and 9999.
func hostDate(t time.Time) time.Time {
	if t = t.UTC(); t.Year() <= 1 || t.Year() >= 9999 {
		return time.Time{}
	}
	return t.Truncate(time.Second)
}

func bodyBytes(body azservicebus.AMQPAnnotatedMessageBody) string {
	value := body.Value
	switch {
	case len(body.Sequence) == 1:
		value = body.Sequence[0]
	case body.Sequence != nil:
		value = body.Sequence
	}
	switch v := value.(type) {
	case nil:
		if len(body.Data) == 1 { // spares a copy
			return string(body.Data[0])
		}
		return string(bytes.Join(body.Data, nil))
	case string:
		return v
	case []byte:
		return string(v)
	default:
		text, _ := json.Marshal(jsonTree(v)) // the tree has only what JSON can hold
		return string(text)
	}
}

// jsonTree gives AMQP's maps, whose keys may be of any type, text for keys.
func jsonTree(value any) any {
	_, isBinary := value.([]byte)
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Map:
		object := make(map[string]any, v.Len())
		for key, member := range v.Seq2() {
			object[fmt.Sprint(hostValue(key.Interface()))] = jsonTree(member.Interface())
		}
		return object
	case v.Kind() == reflect.Slice && !isBinary:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = jsonTree(v.Index(i).Interface())
		}
		return list
	default:
		return hostValue(value)
	}
}

// hostValue returns an AMQP value as one of the types that trigger.Data documents.
func hostValue(value any) any {
	switch v := value.(type) {
	case nil, string, bool:
		return v
	case int, int8, int16, int32, int64:
		return reflect.ValueOf(v).Int()
	case uint, uint8, uint16, uint32, uint64:
		n := reflect.ValueOf(v).Uint()
		if n > math.MaxInt64 {
			return json.Number(strconv.FormatUint(n, 10))
		}
		return int64(n)
	case float32:
		// By way of its digits, or 0.1 would become 0.10000000149011612.
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return hostFloat(wide)
	case float64:
		return hostFloat(v)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		return hostTimestamp(v)
	}
	text := describedText(value)
	if legible.Type(value) == "decimal" {
		return jsonvalue.Decimal(text)
	}
	return text
}

// hostTimestamp keeps to the years that .NET has, 1 to 9999. Unlike the host, it does not turn a date before 1970 into 1970.
func hostTimestamp(t time.Time) string {
	switch t = t.UTC(); {
	case t.Year() < 1:
		return "0001-01-01T00:00:00Z"
	case t.Year() > 9999:
		return "9999-12-31T23:59:59.9999999" // DateTime.MaxValue, which has no zone
	default:
		return t.Format("2006-01-02T15:04:05.9999999Z")
	}
}

func hostFloat(f float64) any {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	default:
		return f
	}
}

// .NET counts time in ticks of 100 ns, from the year 1.
const ticksPerSecond = int64(time.Second / 100)

// describedText spells the time spans, times with an offset and URIs that .NET sends
// as described values. It takes reflection because go-amqp keeps their type internal.
func describedText(value any) string {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Struct || v.Type().Name() != "DescribedType" {
		return fmt.Sprint(value)
	}
	inner := v.FieldByName("Value").Interface()
	ticks, _ := inner.(int64)
	seconds, fraction := ticks/ticksPerSecond, ticks%ticksPerSecond
	switch fmt.Sprint(v.FieldByName("Descriptor")) {
	case "com.microsoft:datetime-offset":
		return time.Unix(time.Time{}.Unix()+seconds, fraction*100).UTC().Format("2006-01-02T15:04:05.9999999-07:00")
	case "com.microsoft:timespan":
		if ticks < 0 {
			return "-" + spanText(-seconds, -fraction)
		}
		return spanText(seconds, fraction)
	default:
		return fmt.Sprint(inner)
	}
}

// spanText writes [days.]hh:mm:ss[.fffffff].
func spanText(seconds, ticks int64) string {
	const day = 24 * 60 * 60
	text := time.Unix(seconds%day, 0).UTC().Format(time.TimeOnly)
	if seconds >= day {
		text = fmt.Sprintf("%d.%s", seconds/day, text)
	}
	if ticks > 0 {
		text += fmt.Sprintf(".%07d", ticks)
	}
	return text
}
