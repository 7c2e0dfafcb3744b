//go:build faults

package faults

import (
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

func runWriterFaults(s *scenario) {
	const batchSize, killCount = 200, 3
	shared := s.useFleet()
	s.startForTest(shared.targetWriters...)
	s.writers = listURLs(shared.targetWriters...)
	stop := s.startMixedTraffic()

	startTime := time.Now()
	s.createLinks(batchSize)
	batchDuration := time.Since(startTime)
	// interruptBatch calls inject at a seeded random time during a batch. The channel receives the codes of that attempt.
	interruptBatch := func(create createRequest, writer *fleet.Process, inject func() error) <-chan []string {
		createdCodes := make(chan []string, 1)
		go func() {
			codes, _ := s.attemptCreate(writer.URL, create)
			createdCodes <- codes
		}()
		time.Sleep(time.Duration(s.random.Int64N(int64(batchDuration))))
		s.requireNoError(inject())
		// A batch that completes before the fault tests nothing, so interrupt the next one earlier.
		batchDuration = batchDuration*3/4 + time.Millisecond
		return createdCodes
	}

	for interruptedCount := 0; interruptedCount < killCount; {
		create, writer := s.newCreateRequest(batchSize, 0, false), pickRandom(s.random, shared.targetWriters)
		s.injectFault("kill "+writer.Name, func() {
			if <-interruptBatch(create, writer, writer.Kill) == nil {
				interruptedCount++
			}
			s.createWithRetry(s.writers, create)
			s.ensureRunning(writer)
		})
		s.createWithRetry(listURLs(writer), create)
	}

	for isInterrupted := false; !isInterrupted; {
		create, writer, otherWriterURLs := s.newCreateRequest(batchSize, 0, false), shared.targetWriters[0], listURLs(shared.targetWriters[1])
		s.injectFault("suspend "+writer.Name, func() {
			createdCodes := interruptBatch(create, writer, writer.Suspend)
			codes := s.createWithRetry(otherWriterURLs, create)
			if codes == nil {
				s.FailNow()
			}
			// The suspended writer has the first version of these links in memory, and writes it when it resumes.
			for _, code := range codes[batchSize-5:] {
				s.editLink(otherWriterURLs, code)
			}
			s.updateOrDeleteLink(otherWriterURLs, codes[batchSize-6], "")
			s.sleepWithJitter(2 * time.Second)
			isInterrupted = len(createdCodes) == 0
			s.ensureRunning(writer)
			<-createdCodes
			s.requestRedirects(s.edges, codes[batchSize-6:])
		})
	}
	stop()
	s.auditLinks()
	s.auditEvents()
}
