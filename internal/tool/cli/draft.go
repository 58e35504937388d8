package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/spf13/cobra"

	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
	"github.com/sbfunc/sbfunc/trigger"
)

// A draft is the flags that describe a message to send.
type draft struct {
	cmd     *cobra.Command
	file    string
	custom  []string
	builtIn map[string]*string // by key in trigger data
}

func newDraft(cmd *cobra.Command) *draft {
	d := &draft{cmd: cmd, builtIn: make(map[string]*string)}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("the body is one argument, not %d: put it in quotes, or use --file", len(args))
		}
		return nil
	}
	cmd.Flags().StringVarP(&d.file, "file", "f", "", "read the body from the file at this `path`")
	cmd.Flags().StringArrayVarP(&d.custom, "property", "p", nil, "a custom property, as `name[:type]=value`; the types are string (default), int, float, bool, time and uuid")
	d.addBuiltIn("message-id", trigger.MessageID, "the MessageId (default a new UUID)")
	d.addBuiltIn("correlation-id", trigger.CorrelationID, "the CorrelationId")
	d.addBuiltIn("session-id", trigger.SessionID, "the SessionId, which an entity with sessions requires")
	d.addBuiltIn("partition-key", trigger.PartitionKey, "the PartitionKey")
	d.addBuiltIn("label", trigger.Label, "the Label, also called the subject")
	cmd.Flags().StringVar(d.builtIn[trigger.Label], "type", "", "the message's type, which is sent as its Label")
	cmd.MarkFlagsMutuallyExclusive("label", "type")
	d.addBuiltIn("content-type", trigger.ContentType, "the ContentType (default JSON, text or binary, as the body is)")
	d.addBuiltIn("ttl", trigger.TimeToLive, "the time to live, a `duration` such as 90s")
	d.addBuiltIn("schedule", compose.ScheduledEnqueueTimeUTC, "deliver at a `time` such as 2030-01-02T15:04:05Z, or after a delay such as 90s")
	return d
}

func (d *draft) addBuiltIn(flag, key, usage string) {
	d.builtIn[key] = d.cmd.Flags().String(flag, "", usage)
}

func (d *draft) properties() (map[string]any, error) {
	properties := make(map[string]any)
	for _, s := range d.custom {
		name, value, err := compose.Property(s)
		if err != nil {
			return nil, err
		}
		properties[name] = value
	}
	for key, value := range d.builtIn {
		if *value != "" {
			properties[key] = *value
		}
	}
	return properties, nil
}

func (d *draft) message(args []string) (*azservicebus.Message, error) {
	properties, err := d.properties()
	if err != nil {
		return nil, err
	}
	body, err := d.body(args)
	if err != nil {
		return nil, err
	}
	return compose.Single(body, properties)
}

func (d *draft) body(args []string) ([]byte, error) {
	path := d.file
	switch {
	case len(args) > 0 && path != "":
		return nil, errors.New("there are two bodies: give an argument or --file, not both")
	case len(args) > 0 && args[0] != "-":
		return []byte(args[0]), nil
	case len(args) == 0 && path == "" && terminal.Is(d.cmd.InOrStdin()):
		return nil, errNoBody
	}
	r, err := openInput(d.cmd, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	body, err := compose.ReadBody(r)
	if err == nil && len(body) == 0 && len(args) == 0 && path == "" {
		return nil, errNoBody
	}
	return body, err
}

var errNoBody = errors.New(`there is no body: give it as an argument ("" for an empty one), with --file, or on standard input`)

// openInput returns a file, or standard input for "-" or no path.
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "" || path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}
