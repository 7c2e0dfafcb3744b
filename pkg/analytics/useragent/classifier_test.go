package useragent_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
)

const (
	blink          = " AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0"
	windowsChrome  = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + blink + " Safari/537.36"
	androidChrome  = "Mozilla/5.0 (Linux; Android 10; K)" + blink + " Mobile Safari/537.36"
	androidWebView = "Mozilla/5.0 (Linux; Android 15; Pixel 9 Build/AP4A.250105.002; wv)" + blink + " Mobile Safari/537.36"
	webKit         = " AppleWebKit/605.1.15 (KHTML, like Gecko) "
	iPhone         = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X)" + webKit
	macSafari      = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)" + webKit + "Version/18.5 Safari/605.1.15"
)

func TestBrowsersAreClassifiedByDeviceBrowserAndSystem(t *testing.T) {
	for _, testCase := range []struct{ header, expected string }{
		{windowsChrome, "desktop chrome windows"},
		{windowsChrome + " Edg/140.0.0.0", "desktop edge windows"},
		{windowsChrome + " OPR/121.0.0.0", "desktop opera windows"},
		{macSafari, "desktop safari macos"},
		{"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:141.0) Gecko/20100101 Firefox/141.0", "desktop firefox linux"},
		{"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + blink + " Safari/537.36", "desktop chrome chromeos"},
		{androidChrome, "mobile chrome android"},
		{androidChrome + " SamsungBrowser/28.0", "mobile samsung android"},
		{"Mozilla/5.0 (Linux; Android 10; K)" + blink + " Safari/537.36", "tablet chrome android"},
		{"Mozilla/5.0 (Linux; Android 12; CUBOT P80)" + blink + " Mobile Safari/537.36", "mobile chrome android"},
		{"Mozilla/5.0 (Android 15; Mobile; rv:141.0) Gecko/141.0 Firefox/141.0", "mobile firefox android"},
		{iPhone + "Version/18.5 Mobile/15E148 Safari/604.1", "mobile safari ios"},
		{iPhone + "CriOS/140.0.7339.39 Mobile/15E148 Safari/604.1", "mobile chrome ios"},
		{"Mozilla/5.0 (iPad; CPU OS 18_5 like Mac OS X)" + webKit + "Version/18.5 Mobile/15E148 Safari/604.1", "tablet safari ios"},
		{"Mozilla/5.0 (SMART-TV; Linux; Tizen 8.0)" + blink + " TV Safari/537.36", "tv chrome other"},

		{iPhone + "Mobile/22F76 Instagram 390.0.0.28.85 (iPhone16,1; iOS 18_5; en_IN; en; scale=3.00)", "mobile instagram ios"},
		{iPhone + "Mobile/22F76 [FBAN/FBIOS;FBAV/520.0.0.38.101;FBDV/iPhone16,1;FBLC/en_GB]", "mobile facebook ios"},
		{androidWebView + " [FB_IAB/FB4A;FBAV/520.0.0.44.99;]", "mobile facebook android"},
		{iPhone + "Mobile/15E148 MicroMessenger/8.0.61(0x18003d2b) NetType/4G Language/zh_CN", "mobile other ios"},
		{iPhone + "GSA/380.0.788317806 Mobile/15E148 Safari/604.1", "mobile safari ios"},
	} {
		actual := useragent.New().Classify(testCase.header)
		if actual.IsBot || actual.Device+" "+actual.Browser+" "+actual.System != testCase.expected {
			t.Errorf("%s\n\tis %+v, expected a human with %s", testCase.header, actual, testCase.expected)
		}
	}
}

func TestInAppBrowsersAreNotBots(t *testing.T) {
	for _, header := range []string{
		androidWebView + " Telegram-Android/11.13.2 (Google Pixel 9; Android 15; SDK 35; HIGH)",
		androidWebView + " WhatsApp/2.25.20.82",
		androidWebView + " [Pinterest/Android]",
		androidWebView + " Line/15.10.2/IAB",
		androidWebView + " musical_ly_2024005030 AppName/musical_ly ByteLocale/en BytedanceWebview/d8a21c6",
		iPhone + "Mobile/15E148 [LinkedInApp]/9.31.2",
		iPhone + "Mobile/15E148 [Pinterest/iOS]",
		iPhone + "Mobile/22F76 Twitter for iPhone/11.5",
		iPhone + "Mobile/15E148 Snapchat/13.50.0.43 (like Safari/8621.2.5.10.10, panda)",
		iPhone + "Mobile/15E148 KAKAOTALK/25.6.1 (INAPP)",
		iPhone + "Version/18.5 Mobile/15E148 DuckDuckGo/7 Safari/605.1.15",
	} {
		if useragent.New().Classify(header).IsBot {
			t.Errorf("IsBot is true for %q, expected false", header)
		}
	}
}

func TestPreviewsScriptsAndCrawlersAreBots(t *testing.T) {
	for _, header := range []string{
		"",
		" ",
		"WhatsApp/2.25.20.82 A",
		"WhatsApp/2.19.81 Android/9 Device/Pixel",
		"TelegramBot (like TwitterBot)",
		"Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
		macSafari + " facebookexternalhit/1.1 Facebot Twitterbot/1.0", // iMessage
		"Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5",
		"curl/8.14.1",
		"curl/7.29.0 (x86_64-redhat-linux-gnu) libcurl/7.29.0",
		"Wget/1.25.0 (linux-gnu)",
		"Go-http-client/2.0",
		"okhttp/4.12.0",
		"python-requests/2.32.4",
		"Apache-HttpClient/5.4 (Java/21.0.4)",
		"Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.26100; en-US) PowerShell/7.5.2",
		"Mozilla/5.0 (compatible; NotOnAnyList/1.0)",
		androidChrome + " (NotOnAnyList; +https://example.com/about)",
		androidChrome + " Chrome-Lighthouse",
		strings.Replace(windowsChrome, "Chrome", "HeadlessChrome", 1),
	} {
		if !useragent.New().Classify(header).IsBot {
			t.Errorf("IsBot is false for %q, expected true", header)
		}
	}
}

func TestCacheHitAllocatesNothing(t *testing.T) {
	classifier := useragent.New()
	classifier.Classify(windowsChrome)
	if allocs := testing.AllocsPerRun(1000, func() { classifier.Classify(windowsChrome) }); allocs != 0 {
		t.Errorf("a cache hit makes %v allocations, expected 0", allocs)
	}
}

func TestConcurrentCallsReturnTheSameClassification(t *testing.T) {
	classifier := useragent.New()
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := range 500 {
				if actual := classifier.Classify(androidChrome + strconv.Itoa(i)); actual.IsBot || actual.System != "android" {
					t.Errorf("the classification is %+v, expected a human on android", actual)
				}
			}
		})
	}
	callers.Wait()
}

func FuzzAnyHeaderHasAKnownSystem(f *testing.F) {
	for _, seed := range []string{windowsChrome, "(((", "\xff\xfe/:", "CrOS x86_64 ", "Android ("} {
		f.Add(seed)
	}
	classifier := useragent.New()
	f.Fuzz(func(t *testing.T, header string) {
		if actual := classifier.Classify(header); !slices.Contains(useragent.ListSystems(), actual.System) {
			t.Errorf("System is %q, expected one of ListSystems", actual.System)
		}
	})
}

func BenchmarkCacheHit(b *testing.B) {
	classifier := useragent.New()
	for b.Loop() {
		classifier.Classify(windowsChrome)
	}
}

func getUserCPUTime(b *testing.B) int64 {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano()
}

// BenchmarkCacheMiss reports user CPU time, which other processes affect less. The target is 10,000 ns for every shape.
func BenchmarkCacheMiss(b *testing.B) {
	fillHeader := func(unit string) string { return (windowsChrome + " " + strings.Repeat(unit, 500))[:506] }
	for name, prefix := range map[string]string{
		"script":          "script/",
		"browser":         windowsChrome,
		"in-app":          androidWebView + " [FB_IAB/FB4A;FBAV/520.0.0.44.99;] ",
		"longest":         fillHeader(" sample"),
		"short-tokens":    fillHeader("u;"),
		"numbers":         fillHeader("1;"),
		"known-products":  fillHeader("Edg/1 "),
		"unknown-names":   fillHeader("a b;"),
		"non-ascii":       fillHeader("Ж"),
		"folded-to-ascii": fillHeader("İ"),
		"colons":          fillHeader(":"),
		"invalid-utf8":    fillHeader("\xff"),
		"near-keywords":   fillHeader("w"),
		"near-crawlers":   fillHeader("java"),
		"exclusions":      fillHeader("x11i686"),
	} {
		b.Run(name, func(b *testing.B) {
			classifier := useragent.New()
			classifier.Classify(prefix)
			startTime := getUserCPUTime(b)
			for i := int64(0); b.Loop(); i++ {
				classifier.Classify(prefix + strconv.FormatInt(i, 36))
			}
			b.ReportMetric(float64(getUserCPUTime(b)-startTime)/float64(b.N), "user-ns/op")
		})
	}
}
