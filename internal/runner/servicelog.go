package runner

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/internal/text"
)

// serviceLog writes a service's output, masked line by line, to a file that steps can read.
type serviceLog struct {
	file *os.File
	mask func(string) string

	mu      sync.Mutex
	partial []byte
	written int
	tail    string
}

func (l *serviceLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	if end := bytes.LastIndexByte(l.partial, '\n') + 1; end > 0 {
		l.flush(end)
	} else if len(l.partial) > maxLogLine {
		l.flush(len(l.partial))
	}
	return len(p), nil
}

func (l *serviceLog) flush(n int) {
	lines := l.mask(string(l.partial[:n]))
	l.partial = slices.Delete(l.partial, 0, n)
	l.tail = text.Tail(l.tail+lines, 600)
	l.written += len(lines)
	if l.written <= maxServiceLog {
		_, _ = l.file.WriteString(lines)
	}
}

// withLastOutput adds the service's last output to err. It returns nil for nil.
func (l *serviceLog) withLastOutput(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush(len(l.partial))
	if err == nil || strings.TrimSpace(l.tail) == "" {
		return err
	}
	return fmt.Errorf("%w; its last output: %s", err, text.Line(l.tail))
}
