package handler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/format/datacontract"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// JSON returns a process that decodes the body's text into an In, by the rules of
// encoding/json, and calls f. The result is sent as JSON, even a string, unless it
// is a reply.Message.
//
// A body that does not fit is dead-lettered at once as InvalidBody, with the name of
// the field. So is one that is not valid in its charset, and one whose content type
// declares a CloudEvents or MassTransit envelope, unless [Route] has unwrapped it or In
// has a field for its payload.
//
// [trigger.FromContext] gives f the message's properties.
func JSON[In, Out any](f func(context.Context, In) (Out, error)) Process {
	envelopes := misleading(reflect.TypeFor[In]())
	process := func(ctx context.Context, data *trigger.Data) (any, error) {
		if err := refuseEnvelope(data.ContentType(), envelopes); err != nil {
			return nil, DeadLetter(reply.ReasonInvalidBody, err)
		}
		var in In
		if err := decodeBody(data, &in); err != nil {
			return nil, DeadLetter(reply.ReasonInvalidBody, err)
		}
		out, err := f(trigger.NewContext(ctx, data), in)
		if err != nil {
			return nil, err
		}
		switch any(out).(type) {
		case nil, string, []byte: // which a Process would otherwise send as they are
			encoded, err := json.Marshal(out)
			return json.RawMessage(encoded), err
		default:
			return out, nil
		}
	}
	return pipeline.Scoped(process)
}

// decodeBody returns an error that says what is wrong with the body, and quotes none of it.
func decodeBody(data *trigger.Data, into any) error {
	body := content.Of(data.Body, data.Properties)
	text, err := body.ValidText()
	if err == nil {
		if err = json.Unmarshal([]byte(text), into); err != nil {
			err = explainMisfit(err, []byte(text), reflect.TypeOf(into))
		}
	}
	switch {
	case err == nil:
		return nil
	case datacontract.IsElement(body.Text()):
		return errDataContract
	case strings.HasPrefix(data.Body, "\x1f\uFFFD\x08"):
		return errors.New("the body is compressed with gzip, and the host damaged it by reading it as text: have the sender write it uncompressed")
	case content.IsDecoded(data.Properties) && text != "": // and so the error is not about the charset already
		return fmt.Errorf("%w (the host read the body as UTF-8, and not in its charset: %s)", err, content.UseBinary)
	}
	return err
}

var errDataContract = errors.New("the body is a DataContract object, and only DataContract strings are decoded, and byte arrays if dataType is binary: have the sender write JSON")
