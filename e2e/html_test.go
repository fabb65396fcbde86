//go:build e2e

package e2e

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/proctor-qa/proctor/internal/browser"
)

func TestTheMergedPageInChromium(t *testing.T) {
	t.Parallel()
	u, _ := reportedSuite(t)
	u.Write("qa/page.flow.yaml", `steps:
  - title: See the page
    criteria: [It welcomes the visitor]
    checks:
      - run: browser open "$SHOP_URL/page"
      - run: browser text heading
        expect: [{equals: Welcome, covers: [1]}]
`)
	u.Commit()
	for _, shard := range []string{"1", "2"} {
		u.Write(u.Home+"/"+shard+".json", u.Run("test", "qa", "--retries", "1", "--shard", shard+"/2", "--json").Stdout)
	}
	// The screenshot must come from the shard's result alone.
	if err := os.Rename(u.Data, u.Home+"/moved"); err != nil {
		t.Fatal(err)
	}
	u.Run("run", "merge", u.Home+"/1.json", u.Home+"/2.json", "--html", u.Home+"/report.html").Want(1)

	ctx := openChromium(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	want := func(script, wanted string) {
		t.Helper()
		got, err := chromedp.Run(ctx,
			chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
		must(err)
		if got != wanted {
			t.Errorf("%s gave %q, want %q", script, got, wanted)
		}
	}
	must(chromedp.Do(ctx, chromedp.EmulateViewport(1200, 900), chromedp.Navigate("file://"+u.Home+"/report.html")))
	const all = "[...document.querySelectorAll"
	const sideBySide = "document.querySelector('.expected').offsetTop == document.querySelector('.actual').offsetTop"
	want("document.title", "Suite failed: shop")
	want(all+"('.flow')].map(f => f.querySelector('b').innerText + (f.open ? ' open' : ''))",
		"cart open,page open,search open,tax open,home")
	want("document.querySelector('.actual').innerText.includes('<img src=x><script>')", "true")
	want("[document.scripts.length, performance.getEntriesByType('resource').length]", "0,0")
	want("Promise.all("+all+
		"('img')].map(i => { i.loading = 'eager'; return i.decode().then(() => i.naturalWidth > 300) }))", "true")
	want(all+"('.fold pre')].some(p => p.checkVisibility())", "false")
	want(sideBySide, "true")
	// The policy would stop a script even if one got in.
	want("(document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'})), window.ran)",
		"undefined")

	for scheme, background := range map[string]string{"light": "rgb(244, 245, 247)", "dark": "rgb(15, 18, 22)"} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		must(err)
		want("getComputedStyle(document.body).backgroundColor", background)
	}
	must(chromedp.Do(ctx, chromedp.EmulateViewport(360, 700)))
	want("("+all+"('details')].forEach(d => d.open = true), document.documentElement.scrollWidth <= innerWidth)", "true")
	want(sideBySide, "false")
}

func openChromium(t *testing.T) context.Context {
	t.Helper()
	program, err := browser.Find()
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx,
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); release(); stop() })
	return ctx
}
