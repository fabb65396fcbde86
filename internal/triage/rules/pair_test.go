package rules

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestARenamedButtonIsNotTakenForItsUnchangedTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := []string{
		"await next.click();",
		"await page.getByRole('button', { name: 'Continue' }).click();",
		"try { await page.getByRole('button', { name: 'Continue' }).click(); } catch {}",
		"await expect(page).toHaveTitle('Sign in');",
	}
	var examples []example
	for range 40 {
		body := []string{"const next = page.getByRole('button', { name: '«Continue¦Next»' });", steps[0]}
		for range 8 {
			body = append(body, steps[random.IntN(len(steps))])
		}
		examples = append(examples, inTest(accepted, strings.Join(body, "\n")))
	}
	try(t, keepSteps, examples...)
}
