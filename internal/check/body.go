package check

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/proctor-qa/proctor/coder"
	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/text"
)

// compression matches a Content-Encoding that compresses. Browsers ignore other values, such as "UTF-8".
var compression = lazy.Regexp(`\b(br|zstd|gzip|x-gzip|deflate|compress|dcb|dcz)\b`)

// readReply reads a response, and turns its body into UTF-8 text. A body that cannot be unpacked is left out.
func readReply(response *http.Response) (*reply, error) {
	got := &reply{code: response.StatusCode, header: response.Header}
	content, err := readLimited(response.Body)
	if err != nil {
		return nil, err
	}
	received := len(content)
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ", "))
	if len(content) > 0 && encoding != "" && compression().MatchString(encoding) {
		content, err = unpack(content, encoding)
		if err != nil {
			got.packedWith = encoding
			got.truncated = received > coder.MaxOutput
			return got, nil
		}
	}
	// Decoding may bring a body that was cut back under the limit.
	kept := text.LimitedBuffer{Limit: coder.MaxOutput, Cut: max(received, len(content)) > coder.MaxOutput}
	if _, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); parameters["charset"] != "" {
		if encoding, name := charset.Lookup(parameters["charset"]); encoding != nil && name != "utf-8" {
			content, err = encoding.NewDecoder().Bytes(content)
		}
	}
	_, _ = kept.Write(content)
	got.body = kept.String()
	got.output = got.body
	got.truncated = kept.Cut
	return got, err
}

// readLimited reads one byte past the limit, so that a cut can be told.
func readLimited(source io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(source, coder.MaxOutput+1))
}

func unpack(content []byte, encoding string) ([]byte, error) {
	var source io.Reader
	err := errors.ErrUnsupported
	switch encoding {
	case "gzip", "x-gzip":
		source, err = gzip.NewReader(bytes.NewReader(content))
	case "deflate":
		source, err = zlib.NewReader(bytes.NewReader(content))
	}
	if err != nil {
		return nil, err
	}
	return readLimited(source)
}

// readsBody reports whether any of a request's expectations or captures looks at the response's body.
func readsBody(c flow.Check) bool {
	for _, capture := range c.Capture {
		if capture.Header == "" {
			return true
		}
	}
	return len(c.Contains) > 0 ||
		slices.ContainsFunc(c.Expect, func(e flow.Expectation) bool { return e.Header == "" && expectedText(e) != nil })
}

// packedFormats names the sniffed types whose text is not stored as it reads.
var packedFormats = map[string]string{
	"application/x-gzip":           "gzip",
	"application/zip":              "a zip archive",
	"application/x-rar-compressed": "a RAR archive",
	"application/pdf":              "a PDF",
	"text/plain; charset=utf-16be": "UTF-16",
	"text/plain; charset=utf-16le": "UTF-16",
}

// whyAbsenceIsUnproved says why a text that was not found in the reply may still be in what it stands for. It returns
// "" if there is no such reason.
func (r *evaluation) whyAbsenceIsUnproved() string {
	const sniffLength = 512
	if r.isUnexpectedRedirect() {
		return "the reply is " + r.StatusText() +
			", and what a redirect lacks says nothing of the page; request its Location, or expect its status"
	}
	start := r.reply.body[:min(len(r.reply.body), sniffLength)]
	if format := packedFormats[http.DetectContentType([]byte(start))]; format != "" {
		return fmt.Sprintf("the reply is %s, in which a text cannot be looked for; use a command that prints its text",
			format)
	}
	return ""
}
