package judge

import (
	"errors"
	"fmt"
	"testing"

	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/store"
)

type imageModel struct{ llm.Model }

func (m imageModel) Info() llm.Info { return llm.Info{TakesImages: true, ContextTokens: 100_000} }

func TestOnlyAnOpenCriterionAboutLooksIsSettledByAPicture(t *testing.T) {
	pictures := []Picture{{Name: "screenshot-1.png", PNG: []byte("png")}}
	for _, test := range []struct {
		before      store.Ruling
		sighting    string
		want        store.Ruling
		wantPicture string
	}{
		{store.NotShown, `"about_looks":true,"picture":1,"result":"met"`, store.Met, "screenshot-1.png"},
		{store.NotShown, `"about_looks":true,"picture":1,"result":"not_met"`, store.NotMet, "screenshot-1.png"},
		{store.NotShown, `"about_looks":false,"picture":1,"result":"met"`, store.NotShown, ""},
		{store.NotShown, `"about_looks":true,"picture":2,"result":"met"`, store.NotShown, ""},
		{store.NotMet, `"about_looks":true,"picture":1,"result":"met"`, store.NotMet, ""},
	} {
		model := new(modeltest.Fake)
		model.Reply("looks", fmt.Sprintf(`{"criteria":[{"number":1,"reason":"it is red",%s}]}`, test.sighting))
		v := Verdict{
			Criteria: []store.Criterion{
				{Text: "The button is red", Result: test.before}, {Text: "It saves", Result: store.NotShown},
			},
		}
		if _, err := Look(t.Context(), imageModel{model}, Case{}, pictures, &v); err != nil {
			t.Fatal(err)
		}
		if got := v.Criteria[0]; got.Result != test.want ||
			got.Seen != test.wantPicture || v.Criteria[1].Result != store.NotShown {
			t.Errorf("%s on %s gave %+v", test.sighting, test.before, v.Criteria)
		}
	}
	v := Verdict{Criteria: []store.Criterion{{Result: store.NotShown}}}
	if _, err := Look(t.Context(), new(modeltest.Fake), Case{}, pictures, &v); !errors.Is(err, llm.ErrNoImages) {
		t.Errorf("a model without images gave %v", err)
	}
}
