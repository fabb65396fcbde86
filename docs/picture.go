//go:build ignore

// Picture draws docs/demo.svg: it runs the real demo in a terminal emulator,
// in a temporary HOME, and writes out the screen. From the repository's root:
//
//	go run docs/picture.go
package main

import (
	"errors"
	"fmt"
	"html"
	"image/color"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

const (
	columns, rows                 = 112, 31
	cellWidth, cellHeight, margin = 9, 20, 14
	background, foreground        = "#1b1b22", "#dcdce4"
)

// scheme is the terminal's first eight colours.
var scheme = [...]string{"#1b1b22", "#f2777a", "#8fd19e", "#f0c674", "#81a2f0", "#c79bf2", "#78cfe0", foreground}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	home, err := os.MkdirTemp("", "proctor-picture-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	binary := filepath.Join(home, "proctor")
	if out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	demo := exec.Command(binary, "demo")
	demo.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "TERM=xterm-256color", "LANG=C.UTF-8"}
	terminal, err := pty.StartWithSize(demo, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		return err
	}
	defer demo.Process.Kill()
	defer time.AfterFunc(time.Minute, func() { _ = demo.Process.Kill() }).Stop()
	screen := vt.NewEmulator(columns, rows)
	go io.Copy(terminal, screen)

	for _, stage := range []struct{ keys, until string }{{"", "R report"}, {"jjjjj", "by pinned checks"}, {"o", "╰ end"}} {
		if _, err := terminal.WriteString(stage.keys); err != nil {
			return err
		}
		for chunk := make([]byte, 1<<16); !strings.Contains(screen.String(), stage.until); {
			n, err := terminal.Read(chunk)
			if _, writeErr := screen.Write(chunk[:n]); err != nil || writeErr != nil {
				return fmt.Errorf("%q never came: %w\n%s", stage.until, errors.Join(err, writeErr), screen)
			}
		}
	}
	return os.WriteFile("docs/demo.svg", []byte(draw(screen)), 0o644)
}

// strokes draws borders as paths from a cell's centre, so that they join in any font.
var strokes = map[string]string{
	"─": "m-4.5 0h9", "━": "m-4.5-1h9m-9 1h9m-9 1h9", "│": "m0-10v20",
	"╭": "m0 10v-5.5q0-4.5 4.5-4.5", "╮": "m0 10v-5.5q0-4.5-4.5-4.5",
	"╰": "m0-10v5.5q0 4.5 4.5 4.5", "╯": "m0-10v5.5q0 4.5-4.5 4.5",
}

var blocks = map[string]int{"▌": cellWidth / 2, "▏": 1}

func draw(screen *vt.Emulator) string {
	var fills, marks strings.Builder
	for y := range rows {
		for x := 0; x < columns; {
			cell, end := screen.CellAt(x, y), x+1
			left := margin + x*cellWidth
			top := margin + y*cellHeight
			content := cell.Content
			for ; end < columns && continues(cell, screen.CellAt(end, y)); end++ {
				content += screen.CellAt(end, y).Content
			}
			if cell.Style.Bg != nil {
				fmt.Fprintf(&fills, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n",
					left, top, (end-x)*cellWidth, cellHeight, hex(cell.Style.Bg))
			}
			ink, extra := hex(cell.Style.Fg), ""
			if cell.Style.Attrs&uv.AttrFaint != 0 {
				extra += ` opacity=".55"`
			}
			if cell.Style.Attrs&uv.AttrBold != 0 {
				extra += ` font-weight="bold"`
			}
			switch {
			case strokes[cell.Content] != "":
				fmt.Fprintf(&marks, `<path fill="none" stroke="%s"%s d="`, ink, extra)
				for i := range end - x {
					fmt.Fprintf(&marks, "M%d.5 %d.5%s", left+i*cellWidth+cellWidth/2, top+cellHeight/2, strokes[cell.Content])
				}
				marks.WriteString("\"/>\n")
			case blocks[cell.Content] > 0:
				fmt.Fprintf(&marks, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"%s/>`+"\n",
					left, top+2, blocks[cell.Content]*(end-x), cellHeight-4, ink, extra)
			case strings.TrimSpace(content) != "":
				fmt.Fprintf(&marks, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
					left, top+15, (end-x)*cellWidth, ink, extra, html.EscapeString(content))
			}
			x = end
		}
	}
	return fmt.Sprintf(
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="ui-monospace,Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="15">
<title>proctor showing the verdict on a failed step of its demo</title>
<rect width="100%%" height="100%%" rx="10" fill="%s"/>
<g shape-rendering="crispEdges">
%s</g>
%s</svg>
`,
		columns*cellWidth+2*margin,
		rows*cellHeight+2*margin,
		background,
		&fills,
		&marks,
	)
}

// continues reports whether next can be drawn in one piece with the run that starts at first.
func continues(first, next *uv.Cell) bool {
	letter := func(c *uv.Cell) bool { return len(c.Content) == 1 && c.Content != " " }
	return first.Style.Equal(&next.Style) && (first.Content == next.Content || letter(first) && letter(next))
}

func hex(c color.Color) string {
	if c == nil {
		return foreground
	}
	if basic, ok := c.(ansi.BasicColor); ok {
		return scheme[int(basic)%len(scheme)]
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
