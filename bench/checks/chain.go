//go:build linux

package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

const (
	flowFile = "chain.flow.yaml"
	hurlFile = "chain.hurl"
)

// chain serves links in order. Each reply names the next link, and any other request is refused.
type chain struct{ followed atomic.Int64 }

func linkName(number int64) string {
	return fmt.Sprintf("link-%08x", crc32.ChecksumIEEE(strconv.AppendInt(nil, number, 10)))
}

func (c *chain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/links/"+linkName(c.followed.Load()) {
		http.NotFound(w, r)
		return
	}
	number := c.followed.Add(1)
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"number":%d,"next":%q}`, number, linkName(number))
}

const (
	flowCheck = `      - http: GET $API/links/%s
        expect: [{status: 200}, {json: .number == %d}]
        capture: {NEXT: {json: .next}}
`
	hurlEntry = `GET {{API}}/links/%s
HTTP 200
[Captures]
NEXT: jsonpath "$.next"
[Asserts]
jsonpath "$.number" == %d

`
)

// writeTests writes the same requests for both tools.
func writeTests(dir string) error {
	var flow, hurl strings.Builder
	flow.WriteString("steps:\n")
	flowLink := linkName(0)
	hurlLink := linkName(0)
	for i := range *steps * *perStep {
		if i%*perStep == 0 {
			fmt.Fprintf(&flow, "  - title: Follow the links from %d\n    checks:\n", i+1)
		}
		fmt.Fprintf(&flow, flowCheck, flowLink, i+1)
		fmt.Fprintf(&hurl, hurlEntry, hurlLink, i+1)
		flowLink, hurlLink = "$NEXT", "{{NEXT}}"
	}
	return errors.Join(os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, flowFile), []byte(flow.String()), 0o600),
		os.WriteFile(filepath.Join(dir, hurlFile), []byte(hurl.String()), 0o600))
}
