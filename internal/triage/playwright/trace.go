package playwright

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/text"
)

const (
	maxArchiveSize = 1 << 30
	maxMembers     = 100_000
	// maxEventBytes bounds the unpacked events of one archive. Its pictures are never unpacked.
	maxEventBytes = 256 << 20
	maxBodySize   = 64 << 10
	// maxBodyBytes bounds the bodies read from requests that succeeded.
	maxBodyBytes = 4 << 20
)

// Trace is what a trace.zip shows of one attempt.
type Trace struct {
	Actions    []Action
	Requests   []Request
	Exceptions []string
	Console    []string
	// Typed pairs each selector with the text that was typed into it.
	Typed []Field
	// URL and Page are the main frame when the test failed. Page is nil without snapshots.
	URL  string
	Page *Node
	// PageIsEarlier means that the call that failed left no snapshot, so URL and Page may be those of the page before.
	PageIsEarlier bool
	// TestID is the attribute that getByTestId looks at.
	TestID string
}

// Action is a call that the test made. It holds no typed text.
type Action struct {
	Name, Target string
	Failed       bool
}

// Field is a header, a cookie or another named value.
type Field struct{ Name, Value string }

// Request is one HTTP request with its response. Status is below 1 when no response came.
type Request struct {
	Method, URL               string
	Status                    int
	Failure                   string
	Asset                     bool
	Headers                   []Field
	Cookies                   []Field
	RequestBody, ResponseBody string
	ResponseMediaType         string
}

// Failed reports whether the request got an error status or no response. One that the page aborted has not failed.
func (r *Request) Failed() bool {
	return r.Status >= 400 ||
		r.Status < 1 && r.Failure != "" && !strings.Contains(r.Failure, "ABORT") && r.Failure != "cancelled"
}

// Trace reads a trace archive. Its errors name the archive.
func (f *Files) Trace(recorded string) (*Trace, error) {
	file, size, err := f.Attachment(recorded)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	trace, err := readTrace(file, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shortName(recorded), err)
	}
	return trace, nil
}

type traceReader struct {
	Trace
	members           map[string]*zip.File
	actionIndexByCall map[string]int
	bodyBytes         uint64
	frames            mainFrames
}

func readTrace(file io.ReaderAt, size int64) (*Trace, error) {
	if size > maxArchiveSize {
		return nil, fmt.Errorf("it is larger than the limit of %s", text.Size(maxArchiveSize))
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	if len(archive.File) > maxMembers {
		return nil, fmt.Errorf("it has more than the limit of %d members", maxMembers)
	}
	r := traceReader{members: map[string]*zip.File{}, actionIndexByCall: map[string]int{}}
	var logs []*zip.File
	var unpacked uint64
	for _, member := range archive.File {
		r.members[member.Name] = member
		if !strings.Contains(member.Name, "/") &&
			(strings.HasSuffix(member.Name, ".trace") || strings.HasSuffix(member.Name, ".network")) {
			logs = append(logs, member)
			// archive/zip fails a member that unpacks to more than it declares.
			unpacked += min(member.UncompressedSize64, maxEventBytes+1)
		}
	}
	if unpacked > maxEventBytes {
		return nil, fmt.Errorf("its events unpack to more than the limit of %s", text.Size(maxEventBytes))
	}
	if len(logs) == 0 {
		return nil, errors.New("it holds no trace")
	}
	slices.SortFunc(logs, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	for _, member := range logs {
		if err := r.readLog(member); err != nil {
			return nil, fmt.Errorf("it is damaged (%s: %w)", member.Name, err)
		}
	}
	r.PageIsEarlier = r.frames.missedFailure()
	r.URL, r.Page, err = r.frames.pageAtFailure()
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	trace := r.Trace
	return &trace, nil
}

func (r *traceReader) readLog(member *zip.File) error {
	log, err := member.Open()
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxEventBytes)
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) == 0 || bytes.HasPrefix(line, []byte(`{"type":"log"`)) {
			continue
		}
		var e traceEvent
		// The trace format changes between versions, so a field of an unexpected type is left empty.
		var otherType *json.UnmarshalTypeError
		if err := json.Unmarshal(line, &e); err != nil && !errors.As(err, &otherType) {
			return err
		}
		r.addEvent(&e, member.Name == "test.trace")
	}
	return lines.Err()
}

// traceEvent is one line of a trace's log. It has the fields of every event type that is read.
type traceEvent struct {
	Type, CallID, Method     string
	Title, Subtitle, APIName string
	MessageType, Text        string
	TestIDAttributeName      string
	Stack                    []struct{}
	Error                    *struct{}
	Params                   struct {
		Selector, URL, Value, Text string
		Error                      struct {
			Error struct{ Name, Message string }
		}
	}
	Snapshot struct {
		frameSnapshot
		networkEntry
	}
}

// bodyRef refers to a body that is stored as a member of the archive.
type bodyRef struct {
	MimeType string
	SHA1     string `json:"_sha1"`
	File     string `json:"_file"`
}

// networkEntry is a request with its response, as a trace's network log has it.
type networkEntry struct {
	ResourceType string `json:"_resourceType"`
	Request      struct {
		Method, URL      string
		Headers, Cookies []Field
		PostData         bodyRef
	}
	Response struct {
		Status           int
		Failure          string `json:"_failureText"`
		Headers, Cookies []Field
		Content          bodyRef
	}
}

var typingMethods = []string{"fill", "type", "keyboardType", "keyboardInsertText"}

// addEvent adds an event to the trace. fromRunner is true for the test runner's log, and false for the browser's.
func (r *traceReader) addEvent(e *traceEvent, fromRunner bool) {
	switch e.Type {
	case "context-options":
		r.TestID = cmp.Or(e.TestIDAttributeName, r.TestID)
	case "before":
		if fromRunner {
			r.addAction(e)
		} else if slices.Contains(typingMethods, e.Method) {
			r.Typed = append(r.Typed, Field{e.Params.Selector, cmp.Or(e.Params.Value, e.Params.Text)})
		}
	case "after":
		if i, known := r.actionIndexByCall[e.CallID]; fromRunner && known {
			r.Actions[i].Failed = e.Error != nil
		} else if !fromRunner && e.Error != nil {
			r.frames.failedCall = e.CallID
		}
	case "event":
		if thrown := e.Params.Error.Error; e.Method == "pageError" {
			r.Exceptions = append(r.Exceptions, cmp.Or(thrown.Name, "Error")+": "+cmp.Or(thrown.Message, "a value was thrown"))
		}
	case "console":
		r.Console = append(r.Console, e.MessageType+": "+e.Text)
	case "frame-snapshot":
		r.frames.add(e.Snapshot.frameSnapshot)
	case "resource-snapshot":
		r.addRequest(&e.Snapshot.networkEntry)
	}
}

func (r *traceReader) addAction(e *traceEvent) {
	// Newer traces give the kind of step as its method, older ones in its id.
	kind, _, _ := strings.Cut(e.CallID, "@")
	if e.Method != "step" {
		kind = e.Method
	}
	if kind != "pw:api" && kind != "expect" || len(e.Stack) == 0 {
		return
	}
	name := cmp.Or(e.Title, e.APIName)
	if kind != "expect" {
		name, _, _ = strings.Cut(name, ` "`)
	}
	r.actionIndexByCall[e.CallID] = len(r.Actions)
	r.Actions = append(r.Actions, Action{Name: name, Target: cmp.Or(e.Subtitle, e.Params.Selector, e.Params.URL)})
}

var assetTypes = []string{"image/", "font/", "audio/", "video/", "text/css"}

func (r *traceReader) addRequest(e *networkEntry) {
	request := Request{
		Method: e.Request.Method, URL: e.Request.URL, Status: e.Response.Status, Failure: e.Response.Failure,
		Headers:           slices.Concat(e.Request.Headers, e.Response.Headers),
		Cookies:           slices.Concat(e.Request.Cookies, e.Response.Cookies),
		ResponseMediaType: e.Response.Content.MimeType,
		Asset:             slices.Contains([]string{"image", "font", "media", "stylesheet", "ping"}, e.ResourceType),
	}
	for _, header := range e.Request.Headers {
		if strings.EqualFold(header.Name, "accept") &&
			slices.ContainsFunc(assetTypes, func(t string) bool { return strings.HasPrefix(header.Value, t) }) {
			request.Asset = true
		}
	}
	request.RequestBody = r.readBody(e.Request.PostData, false)
	request.ResponseBody = r.readBody(e.Response.Content, request.Failed())
	r.Requests = append(r.Requests, request)
}

// readBody reads a small JSON, form or plain-text body, and returns "" for any other. Bodies that are needed may still
// be read after the others have used up maxBodyBytes.
func (r *traceReader) readBody(c bodyRef, needed bool) string {
	member := r.members[cmp.Or(c.File, "resources/"+c.SHA1)]
	readable := strings.Contains(c.MimeType, "json") ||
		strings.Contains(c.MimeType, "urlencoded") || strings.HasPrefix(c.MimeType, "text/plain")
	overBudget := r.bodyBytes > maxBodyBytes && !needed || r.bodyBytes > 2*maxBodyBytes
	if member == nil || !readable || member.UncompressedSize64 > maxBodySize || overBudget {
		return ""
	}
	r.bodyBytes += member.UncompressedSize64
	file, err := member.Open()
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	body, _ := text.Read(file, member.Name, maxBodySize)
	return body
}
