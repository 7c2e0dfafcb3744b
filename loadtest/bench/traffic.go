package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"strings"
)

const (
	connectionCount = 64
	// popularLinkCount is the number of links that power-law traffic is drawn from.
	popularLinkCount = 100_000

	targetURLPrefix = "https://shop.example.com/orders/"

	userAgent = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"
	// browserHeaders are those of Chrome on a phone, following a link from another site.
	browserHeaders = "Sec-Ch-Ua: \"Chromium\";v=\"140\", \"Not=A?Brand\";v=\"24\", \"Google Chrome\";v=\"140\"\r\n" +
		"Sec-Ch-Ua-Mobile: ?1\r\nSec-Ch-Ua-Platform: \"Android\"\r\nUpgrade-Insecure-Requests: 1\r\nUser-Agent: " + userAgent + "\r\n" +
		"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7\r\n" +
		"Sec-Fetch-Site: cross-site\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-User: ?1\r\nSec-Fetch-Dest: document\r\n" +
		"Referer: https://news.example.org/\r\nAccept-Encoding: gzip, deflate, br, zstd\r\nAccept-Language: en-IN,en;q=0.9,mr;q=0.8\r\n"
)

// buildTargetURL returns the target of the link at linkIndex: about 100 bytes, of which 16 are incompressible.
func buildTargetURL(linkIndex int) string {
	return fmt.Sprintf(targetURLPrefix+"%d/track?token=%016x&utm_source=sms&utm_campaign=spring", linkIndex, uint64(linkIndex)*0x9e3779b97f4a7c15)
}

// newPowerLawSampler returns a function that draws a rank below rankCount, with a probability proportional to 1/(rank+1).
func newPowerLawSampler(rankCount int, seed uint64) func() int {
	random, cumulativeWeights, total := rand.New(rand.NewPCG(seed, 1)), make([]float64, rankCount), 0.0
	for i := range cumulativeWeights {
		total += 1 / float64(i+1)
		cumulativeWeights[i] = total
	}
	return func() int {
		return min(rankCount-1, sort.SearchFloat64s(cumulativeWeights, random.Float64()*math.Nextafter(total, 0)))
	}
}

// writeLinesFile writes lineCount results of nextLine to a temporary file for wrk.lua, and returns its path.
func (r *runner) writeLinesFile(lineCount int, nextLine func() string) string {
	var text strings.Builder
	for range lineCount {
		text.WriteString(nextLine() + "\n")
	}
	file := must(os.CreateTemp(r.tempDirectory, "paths"))
	must(file.WriteString(text.String()))
	panicOnError(file.Close())
	return file.Name()
}

func (r *runner) writePowerLawPaths(codes []string) string {
	drawRank := newPowerLawSampler(len(codes), 1)
	return r.writeLinesFile(2_000_000, func() string { return codes[drawRank()] })
}

func (r *runner) writeTempFile(name, content string) string {
	path := filepath.Join(r.tempDirectory, name)
	panicOnError(os.WriteFile(path, []byte(content), 0o600))
	return path
}
