package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
)

// BenchmarkSuiteFlow is proctor's own time for a flow: the whole command's, with one flow at a time, over their number.
// Each flow is one request to a server on loopback that answers at once.
func BenchmarkSuiteFlow(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "ok")
	}))
	defer server.Close()
	for _, flows := range []int{50, 500} {
		b.Run(fmt.Sprint(flows), func(b *testing.B) {
			u := proctortest.New(b)
			u.Write("qa/proctor.yaml", fmt.Sprintf("environments: {local: {env: {SHOP_URL: '%s'}}}\n", server.URL))
			for i := range flows {
				u.Write(fmt.Sprintf("qa/flow-%03d.flow.yaml", i), replyFlow("home", "ok"))
			}
			u.Commit()
			proctortest.Binary(b)
			for b.Loop() {
				u.Run("test", "--jobs", "1").Want(0, fmt.Sprintf("%d passed", flows))
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*flows), "ms/flow")
		})
	}
}
