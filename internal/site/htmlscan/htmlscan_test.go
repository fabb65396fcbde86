package htmlscan

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const origin = "http://shop.test"

func page(body string) Response {
	return Response{URL: origin + "/dir/page", ContentType: "text/html", Body: []byte(body)}
}

// links writes a link as its path, after "!" for an image or "+" for what is embedded.
func links(d *Document) string {
	var out []string
	for _, l := range d.Links {
		out = append(out, []string{"", "+", "!", "+"}[l.Kind]+strings.TrimPrefix(string(l.URL), origin))
	}
	return sorted(strings.Join(out, " "))
}

func sorted(words string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(words)), " ")
}

func TestLinks(t *testing.T) {
	for body, want := range map[string]string{
		`<A title='>' HREF = one><a href="one"><a href="/x?a&amp;b&copy=1" href="/no">`:                    "/dir/one /x?a&b&copy=1",
		`<a href="early"><base target=x><base href="/b/"><base href="/no/"><img src=i alt=x>`:              "/b/early !/b/i",
		`<!-- <a href=no> --><script>"<a href=no>"</script><textarea><a href=no></textarea><a href=/yes>`:  "/yes",
		`<p title="<a href=no>"><style><a href=no></style><a data-href=no><form action=no>`:                "",
		`<template><template></template><a href=no></template><template shadowrootmode=open><a href=/yes>`: "/yes",
		`<noscript><img src=/fallback></noscript>`:                                                         "!/fallback",
		`<img srcset="/w_1,h_2/a 1x,/b, /c 2x"><picture><source srcset="data:,x 1x,/d">`:                   "!/w_1,h_2/a !/b !/c !/d",
		`<link rel="Shortcut ICON" href=/i><link rel=preconnect href=/no><link rel=stylesheet href=/s>`:    "!/i +/s",
		`<meta property=og:image content=/o><meta property=og:image:width content=12>`:                     "!/o",
		`<meta http-equiv=Refresh content="0;URL = '/next'"><meta http-equiv=refresh content=30>`:          "/next",
		`<svg><title/><a xlink:href=/a><image href=/i /></a></svg><area href=/m>`:                          "/a !/i /m",
		`<video poster=/p><source src=/v></video><iframe src=/f><a href=no></iframe>`:                      "!/p +/v +/f",
	} {
		if got := links(Scan(page(body))); got != sorted(want) {
			t.Errorf("%s\n got %q\nwant %q", body, got, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	for name, c := range map[string]struct{ contentType, body, want string }{
		"header":     {"text/html; charset=ISO-8859-1", "<a href='/\xe9?\xe9'>", "/%C3%A9?%E9"},
		"meta":       {"text/html", "<meta charset=shift_jis><a href='/\x93\xfa'>", "/%E6%97%A5"},
		"undeclared": {"text/html", padding + "<a href='/é?é'>", "/%C3%A9?%C3%A9"},
		"UTF-16":     {"text/html", "\xff\xfe" + strings.Join(strings.Split("<a href=/x>", ""), "\x00") + "\x00", "/x"},
		"XHTML":      {"application/xhtml+xml", `<script src="/s"/><a href="/x"/>`, "+/s /x"},
	} {
		r := page(c.body)
		r.ContentType = c.contentType
		if got := links(Scan(r)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnchors(t *testing.T) {
	d := Scan(
		page(`<p id="größe"><div class="x" id="Up"><a name=old></a><input name=field><template><p id=inert></template>`),
	)
	for fragment, want := range map[string]bool{
		"": true, "TOP": true, "gr%C3%B6%C3%9Fe": true, "Up": true,
		"old": true, ":~:text=x": true, "Up:~:text=x": true, "/route": true,
		"up": false, "field": false, "inert": false, "no:~:text=x": false,
	} {
		if d.HasAnchor(fragment) != want {
			t.Errorf("HasAnchor(%q) is not %v", fragment, want)
		}
	}
}

func TestAltText(t *testing.T) {
	d := Scan(
		page(`<img src=/1><img src=/2 alt><img src=/3 alt=" "><img srcset="/4 2x" data-alt=x><input type=image src=/5>
		<img src=/no alt=x><img src=/no alt="" role=none><img src=/no aria-hidden=true><img src=/no aria-label=x>
		<div aria-hidden="true"><div></div><img src=/no></div><img src=/6><noscript><img src=/no></noscript>`),
	)
	want := []string{origin + "/1", origin + "/2", origin + "/3", origin + "/4", origin + "/5", origin + "/6"}
	if !slices.Equal(d.Unlabelled, want) {
		t.Errorf("got %v", d.Unlabelled)
	}
}

func TestHead(t *testing.T) {
	d := Scan(page(`<svg><title>Icon</title></svg><title> Mugs &amp;
		<b>jugs </title><title>Second</title><META NAME=Description CONTENT=x><link rel=canonical href=main><meta name=robots content="follow, NOINDEX">`))
	if d.Title != "Mugs & <b>jugs" || !d.HasDescription || d.Canonical != origin+"/dir/main" || !d.NoIndex || d.Forwards {
		t.Errorf("got %+v", d)
	}
	for body, want := range map[string]bool{
		`<meta http-equiv=refresh content="0; url=/x">`:                      true,
		`<meta http-equiv=refresh content="900; url=/x">`:                    false,
		`<meta http-equiv=refresh content="5; url=page">`:                    false,
		`<noscript><meta http-equiv=refresh content="0; url=/x"></noscript>`: false,
	} {
		if Scan(page(body)).Forwards != want {
			t.Errorf("%s: Forwards is not %v", body, want)
		}
	}
}

func skimmingChangesNothing(t *testing.T, body string) {
	t.Helper()
	if skimmed, full := scan(page(body), true), scan(page(body), false); !reflect.DeepEqual(skimmed, full) {
		t.Fatalf("%q\nskimmed %+v\n   full %+v", body, skimmed, full)
	}
}

func TestSkimmingChangesNothing(t *testing.T) {
	pieces := strings.Split(
		`<p|<div|<span|<a|<img|</|</a>|</div>|<|>|>|>|/>| |"|'|=| id="x"| ID=y| class="a>b"| href="/l"| src=/i| aria-hidden="true"|text|<!--|-->|`+
			`<script>|</script>|<title>|</title>|<svg>|</svg>|<template>|</template>|<noscript>|<textarea>|</textarea>|<a href="/m">|<a class="c" href="n#f">|&amp;| href="?a&amp;b"| href=""| id=""| name="n"`,
		"|",
	)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var body strings.Builder
		for range 1 + random.IntN(25) {
			body.WriteString(pieces[random.IntN(len(pieces))])
		}
		skimmingChangesNothing(t, body.String())
	}
}

func FuzzSkimming(f *testing.F) {
	f.Add(`<p class="a"><span id="x">t</span><a href="/y">z</a></p>`)
	f.Add(
		`<title><p></title><div aria-hidden="true"><img src=a srcset="b 1x,c"></div><meta http-equiv=refresh content="0;'x">`,
	)
	f.Fuzz(skimmingChangesNothing)
}

func TestCharsetThatIsDeclaredLateOrInXML(t *testing.T) {
	for _, declaration := range []string{
		"<!--" + strings.Repeat("-", 2000) + `--><META charset="Shift_JIS">`,
		`<?xml version="1.0" encoding="Shift_JIS"?>`,
	} {
		if d := Scan(page(declaration + "<title>\x95\x5c</title>")); d.Title != "表" {
			t.Errorf("%.20s: the title is %q", declaration, d.Title)
		}
	}
}
