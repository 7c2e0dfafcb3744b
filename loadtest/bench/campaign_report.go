package bench

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// benchmarkCampaignReport prints the report of a million links that were each clicked once. The CLI shares both cores with the server.
func (r *runner) benchmarkCampaignReport() {
	d, linkCount := r.startServeDeployment(r.builds[0], false), r.scaleLinkCount(1_000_000)
	c := r.createCampaign(d, linkCount)
	r.clickInRandomOrder(d, c)
	r.pollUntilCount("the aggregator's click count", int64(linkCount), func() int64 { return int64(readMetric(d.edge, aggregatedClicksMetric)) })
	d.waitUntilIdle()
	file := must(os.Create(filepath.Join(r.tempDirectory, "report.csv")))
	defer file.Close()
	var seconds, peakMB float64
	r.withCPUProfile("report", d.api.Process, func() loadResult {
		seconds, peakMB = r.runCommand(d.binary, d.api, file, "report", "--tag", c.tag)
		return loadResult{}
	})()
	must(file.Seek(0, io.SeekStart))
	panicOnError(verifyCampaignReport(file, c.codes))
	r.recordWithMaximum(fmt.Sprintf("`report` of %s clicked links", formatNumber(float64(linkCount))), seconds, 10, " s", "")
	r.recordWithMaximum("The command's peak memory", peakMB, 100, " MB", "")
}

// verifyCampaignReport returns an error unless report has exactly one row for each of codes, with its ref and one click.
func verifyCampaignReport(report io.Reader, codes []string) error {
	reader, isReported := csv.NewReader(report), make([]bool, len(codes))
	reader.FieldsPerRecord = 6
	if _, err := reader.Read(); err != nil {
		return fmt.Errorf("read the report's header: %w", err)
	}
	for rowCount := 0; ; rowCount++ {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) && rowCount == len(codes) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read row %d of %d: %w", rowCount+1, len(codes), err)
		}
		i, err := strconv.Atoi(strings.TrimPrefix(row[0], "order-"))
		if err != nil || i < 0 || i >= len(codes) || isReported[i] || !strings.HasSuffix(row[1], "/"+codes[i]) || row[3] != "1" || row[4] == "" || row[5] != row[4] {
			return fmt.Errorf("the report has the row %q; expected each link once, with its ref and one click", row)
		}
		isReported[i] = true
	}
}
