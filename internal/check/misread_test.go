package check

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAComparisonDoesNotHoldByTheOrderOfTypes(t *testing.T) {
	t.Parallel()
	const document = `{"ttl":604800,"price":null,"count":"0","code":"42","items":[{"id":42,"off":null},{"id":7,"off":5}]}`
	for expression, want := range map[string]string{
		`.ttl <= $MAX`:              "failed .ttl is 604800",
		`$MAX < .ttl`:               "passed",
		`all(.items[]; .id != $ID)`: "failed",
		`any(.items[]; .id == $ID)`: "passed",
		`.code == $ID`:              "passed",
		`.items[0].id == $CODE`:     "failed",
		`.ttl < $WORD`:              "failed < compares number with string",
		`.price < 100`:              "failed < compares null with number",
		`.ttl > 1 and (.count > 0)`: `failed .count is "0"`,
		`.code > 9 and .code != 42`: "passed",
		`$MAX as $m | .ttl > $m and .ttl < "1e9" and ($ID) == 42`: "passed",
		`def low($m): .ttl < $m; low($MAX)`:                       "failed",
		`.items | map(.off < 9) | all`:                            "failed < compares null with number",
		`if .ttl then .price < 9 else false end`:                  "failed < compares null with number",
		`.items | all(.off <= 5)`:                                 "failed <= compares null with number",
		`.code < $MAX`:                                            "passed",
		`[.items[].off < 9] | all`:                                "failed < compares null with number",
		`[1] | index(2) < 0`:                                      "passed",
		`.price > 100`:                                            "failed .price is null",
		`.price < 100 or .price == null`:                          "passed",
		`[.items[] | select(.off < 9)] | length == 2`:             "passed",

		`def big: . >= 604800; (.ttl | big) and .code > "4" and [1] < [2]`: "passed",
		`def n: .ttl; n > 1`:                 "passed",
		`.ttl as $t | "\($t > 1)" == "true"`: "passed",
	} {
		source := fmt.Sprintf(
			"- {run: 'echo $DOC', capture: {CODE: {json: .code}}}\n- {run: 'echo $DOC', expect: [{json: %q}]}",
			expression,
		)
		wantResult(t, expression, runAll(t, source, "DOC="+document, "MAX=3600", "ID=42", "WORD=soon"), want)
	}
}

func TestAScriptDoesNotPassByWhatItCouldNotRun(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`! ./bin/tool --bad 2>/dev/null`:                      "blocked ./bin/tool was not found",
		`bin/tool | wc -l`:                                    "blocked bin/tool was not found",
		`! timeout -s KILL 5 nosuch --bad`:                    "blocked nosuch was not found",
		`! env A=1 nice -n 5 nosuch`:                          "blocked nosuch was not found",
		`find . -exec nosuch {} \;`:                           "blocked nosuch was not found",
		`echo a | xargs -r -n 1 nosuch | wc -l`:               "blocked nosuch was not found",
		`echo a | xargs -rn 1 echo`:                           "passed",
		`echo a | xargs -I {} echo {}`:                        "passed",
		`echo | xargs --max-args 1 echo`:                      "passed",
		`timeout --preserve-status "$((1+4))" true; exec >&2`: "passed",
		`mkdir a; cp /bin/false a/t; cd a; ! ./t`:             "passed",
		`timeout 5 nosuch`:                                    "blocked nosuch was not found",
		`false && timeout 5 nosuch; ! ls a`:                   "passed",
		`printf '' | xargs -r nosuch`:                         "passed",
		`./gone || ls`:                                        "passed",
		"#!/bin/bash -e\nfalse\necho done":                    "failed it exited with 1",
		"#!/bin/sh -eu\nfalse\necho done":                     "failed it exited with 1",
		"#!/usr/bin/env -S bash -euo pipefail\nfalse | cat":   "failed it exited with 1",
		"#!/bin/sh\nfalse\necho done":                         "passed",
	} {
		wantResult(t, script, runAll(t, fmt.Sprintf("- run: %q", script)), want)
	}
}

func TestCookiesAndEscapesAreSentAsWritten(t *testing.T) {
	t.Parallel()
	api := echoServer(t)
	for source, want := range map[string]string{
		`{http: $API/, headers: {Cookie: who=viewer}, expect: [{matches: ' who=viewer$'}]}`: "passed",
		`{http: $API/, headers: {cookie: a=1}, expect: [{matches: ' a=1; who=qa$'}]}`:       "passed",
		`{http: $API/, headers: {Cookie: ''}, expect: [{not_contains: who}]}`:               "passed",
		`{http: '$API/$NAME/a|{b}?c=|', expect: [{contains: '/a%2Fb/a%7C%7Bb%7D?c=|'}]}`:    "passed",
	} {
		wantResult(t, source, runAll(t, "- http: POST $API/in\n- "+source, "API="+api, "NAME=a/b"), want)
	}
}

func TestEachCookieOfAReplyIsMasked(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"] = []string{"theme=dark; Path=/", "logged_in=07e1c95d; Path=/"}
	}))
	defer server.Close()
	for _, expectation := range []string{
		"contains: Secure", "not_contains: logged_in", "matches: 'logged.*'", "equals: x",
	} {
		result := runAll(t, "- {http: $API/, expect: [{header: Set-Cookie, "+expectation+"}]}", "API="+server.URL)
		if shown := fmt.Sprint(result.Reason, result.Output, result.Outcomes); strings.Contains(shown, "07e1c95d") {
			t.Errorf("%s shows %s", expectation, shown)
		}
	}
}

func TestARequestThatWasDroppedAndSentAgainSaysSo(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	for _, want := range []bool{true, false} {
		if result := runAll(t, "[{http: $API/}, {http: $API/}]", "API="+server.URL); result.Dropped != want {
			t.Errorf("Dropped is %t after %d requests", result.Dropped, requests.Load())
		}
	}
}

func TestABodyThatShrinksWhenDecodedStillEndsAtAWholeWord(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-16le")
		_, _ = fmt.Fprint(w, strings.Repeat("a\x00b\x00 \x00", 2<<20))
	}))
	defer server.Close()
	result := runAll(t, "- {http: $API/, expect: [{not_contains: c}]}", "API="+server.URL)
	if !result.Cut || !strings.HasSuffix(result.Output, "ab ") {
		t.Errorf("Cut is %t, and the output ends with %q", result.Cut, result.Output[len(result.Output)-8:])
	}
}
