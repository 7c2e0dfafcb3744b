package writer

// RecordRedirect tells a writer that its process is serving redirects, so that large API requests leave a core free for them.
func (w *Writer) RecordRedirect() { w.services.CPU.RecordRedirect() }
