package bench

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func TestProjectedRateExcludesTheBurst(t *testing.T) {
	// A burst of 20,000 requests, and then 2,000 per second for 5 s. All 100,000 would take 40 s.
	completionTimes := make([]time.Duration, 20_000)
	for i := range 10_000 {
		completionTimes = append(completionTimes, time.Duration(i+1)*time.Second/2000)
	}
	for totalCount, expected := range map[int]float64{100_000: 2500, 30_000: 6000} {
		if actual := projectRate(completionTimes, totalCount); math.Abs(actual-expected) > 1 {
			t.Errorf("the rate of %d requests is %.0f, expected %.0f", totalCount, actual, expected)
		}
	}
}

func TestFailedBatchItemIsNotTakenForALink(t *testing.T) {
	var response fasthttp.Response
	response.SetBodyString(`{"results":[{"status":201,"link":{"code":"a"}},{"status":429,"error":{"status":429,"code":"rate_limited"}}]}`)
	if err := newCodeExtractor(make([]string, 2))(&response); err == nil || !strings.Contains(err.Error(), "rate_limited") {
		t.Errorf("the error is %v, expected one that quotes the item's error", err)
	}
}

func TestExportNeedsEachLinkExactlyOnce(t *testing.T) {
	codes := []string{"FirstCode", "OtherCode"}
	first, other := codes[0]+","+buildTargetURL(0)+"\n", codes[1]+","+buildTargetURL(1)+"\n"
	for export, isValid := range map[string]bool{
		"code,url\n" + other + first: true, first: false, first + other + other: false, first + codes[0] + "," + buildTargetURL(1): false,
	} {
		if err := verifyExport(strings.NewReader(export), codes); (err == nil) != isValid {
			t.Errorf("the error for %q is %v, expected valid = %t", export, err, isValid)
		}
	}
}
