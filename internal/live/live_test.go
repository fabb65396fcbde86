package live

import (
	"encoding/base64"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/proctor-qa/proctor/internal/redact"
)

// pieces writes each part, waits for pause after it, and returns what was passed on.
func pieces(t *testing.T, secret string, pause time.Duration, parts ...string) (emitted []string) {
	synctest.Test(t, func(*testing.T) {
		w := NewWriter(redact.New(map[string]string{"KEY": secret}).
			Mask, func(piece string) { emitted = append(emitted, piece) })
		for _, part := range parts {
			_, _ = io.WriteString(w, part)
			time.Sleep(pause)
		}
		_ = w.Close()
		time.Sleep(time.Minute)
	})
	return emitted
}

func TestLinesArriveOnceWhileTheCommandRuns(t *testing.T) {
	got := pieces(t, "", time.Second, "one\r", "\n\x1b[3", "1mtwo\nthr", "ee\n", "no line end")
	if want := "one\n|two\n|three\n"; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAQuickCommandEmitsNothing(t *testing.T) {
	if got := pieces(t, "", time.Millisecond, "one\n", "two\n"); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestASecretIsMaskedHoweverItIsSplit(t *testing.T) {
	const long = "correct horse battery staple, and as much again"
	encoded := base64.StdEncoding.EncodeToString([]byte(long))
	for name, c := range map[string]struct{ secret, printed string }{
		"one line":       {long, long},
		"short lines":    {"xq1\nxq2\nxq3", "xq1\r\nxq2\r\nxq3"},
		"wrapped base64": {long, encoded[:24] + "\n" + encoded[24:48] + "\n" + encoded[48:]},
		"a private key":  {"", "-----BEGIN PRIVATE KEY-----\n" + encoded[:32] + "\n" + encoded[32:]},
	} {
		for _, pause := range []time.Duration{interval / 7, time.Second} {
			parts := strings.Split("before\n"+c.printed+"\n-- after\n"+strings.Repeat(" ", 30), "")
			got := strings.Join(pieces(t, c.secret, pause, parts...), "")
			rest := strings.NewReplacer("[masked:KEY]", "", "[masked:private-key]",
				"", "-----BEGIN PRIVATE KEY-----", "", "\n", "").Replace(got)
			if rest != "before-- after" || !redact.HasMask(got) {
				t.Errorf("%s, a byte each %s: got %q", name, pause, got)
			}
		}
	}
}

func TestAFloodIsThrottledAndBounded(t *testing.T) {
	var parts []string
	for range 3000 {
		parts = append(parts, strings.Repeat("a line\n", 30))
	}
	got := pieces(t, "", time.Millisecond, parts...)
	if all := strings.Join(got, ""); len(got) > 10 || len(all) > limit+len(limitNotice) ||
		!strings.HasSuffix(all, "a line\n"+limitNotice) {
		t.Errorf("%d pieces, %d bytes", len(got), len(all))
	}
}
