package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// hostVersion is that of the real host whose ways this one follows.
	hostVersion = "4.1037.0.0"
	maxAnswer   = 100 << 20
	// exitGrace is how long a broken connection may come before the exit that explains it.
	exitGrace = 2 * time.Second
)

var (
	errTimeout  = errors.New("an invocation reached functionTimeout, so the host killed the handler")
	errNoResult = errors.New("the answer has no result")
)

// Invoke posts one invocation, and returns nil if the host takes the answer as
// success. At the timeout it kills the handler, with all that runs in it.
//
// It takes no context because the host never cancels a request.
func (w *Worker) Invoke(function string, request []byte, timeout time.Duration) error {
	return w.call(timeout, func(p *process) error {
		err := p.post(function, request, w.command.SendLength)
		if errors.Is(err, errNoResult) {
			w.log.Warn("host: the answer is empty or null, so the invocation hangs until functionTimeout: answer {}", "function", function)
			<-p.exited
			return p.err
		}
		return err
	})
}

// call runs one exchange with the handler, and waits for it during a restart.
func (w *Worker) call(timeout time.Duration, exchange func(*process) error) error {
	for {
		p, err := w.ready()
		if err != nil {
			return err
		}
		err = p.within(timeout, exchange)

		if _, broken := errors.AsType[*url.Error](err); !broken {
			return err
		}
		dial, _ := errors.AsType[*net.OpError](err)
		refused := dial != nil && dial.Op == "dial"
		if refused && p.refusing.Load() {
			return err
		}
		// Wait for the exit, or the redelivery would be posted to the same dead process.
		select {
		case <-p.exited:
		case <-time.After(exitGrace):
			p.refusing.Store(refused)
			return err
		}
		if !refused {
			return p.err
		}
		// The process died before it saw this request, so the next one gets it.
	}
}

// within kills the process if the exchange outlasts the timeout.
func (p *process) within(timeout time.Duration, exchange func(*process) error) error {
	defer time.AfterFunc(timeout, func() { p.kill(errTimeout) }).Stop()
	return exchange(p)
}

func (p *process) post(function string, payload []byte, sendLength bool) error {
	var body io.Reader = bytes.NewReader(payload)
	if !sendLength {
		body = io.NopCloser(body) // which hides it
	}
	request, err := http.NewRequest(http.MethodPost, p.url+"/"+url.PathEscape(function), body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	response, err := p.send(request)
	if err != nil {
		return err
	}
	return judge(response)
}

// judge applies the host's rule: success is 2xx, application/json and an object.
func judge(response Response) error {
	answer := bytes.TrimSpace(response.Body)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case response.Status/100 != 2:
		return fmt.Errorf("the handler answered %d", response.Status)
	case len(answer) == 0:
		return errNoResult
	case mediaType != "application/json":
		return fmt.Errorf("the answer's Content-Type is %q, and the host needs application/json", mediaType)
	case string(answer) == "null":
		return errNoResult
	case answer[0] != '{' || !json.Valid(answer):
		return errors.New("the answer is not a JSON object")
	}
	return nil
}
