package redirector

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

var (
	//go:embed pages.tmpl
	pageTemplates string
	//go:embed pages.css
	pageStyle string
)

type messagePage struct{ Heading, Text string }

type gatePage struct {
	HasPassword, HasClickLimit bool
	ErrorMessage               string
	// FormToken and Referrer are hidden fields of the form.
	FormToken, Referrer string
}

type previewPage struct {
	// Path is the absolute path of the link.
	Path             string
	IsGated          bool
	Targets          []previewTarget
	Reasons          []string
	MaxCommentLength int
}

type previewTarget struct{ Host, URL string }

// pageWriter writes the pages that visitors see. No page has a script, or loads anything.
type pageWriter struct {
	templates             *template.Template
	contentSecurityPolicy string
	// statusPages are rendered once, because an enumeration of codes requests little else.
	statusPages map[int][]byte
}

func newPageWriter() pageWriter {
	digest := sha256.Sum256([]byte(pageStyle))
	style := template.FuncMap{"style": func() template.CSS { return template.CSS(pageStyle) }} //nolint:gosec // Our own embedded file.
	p := pageWriter{
		templates: template.Must(template.New("").Funcs(style).Parse(pageTemplates)),
		// No form-action: browsers apply it to the redirect that follows a form, which is the target.
		contentSecurityPolicy: "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'",
		statusPages:           map[int][]byte{},
	}
	for status, m := range map[int]messagePage{
		fasthttp.StatusBadRequest:                  {"Bad request", "That request could not be read."},
		fasthttp.StatusNotFound:                    {"Link not found", "Check that the address is complete. Capital letters matter."},
		fasthttp.StatusMethodNotAllowed:            {"Method not allowed", "Open this link in a browser."},
		fasthttp.StatusRequestTimeout:              {"Request timed out", "The request took too long to arrive. Try again."},
		fasthttp.StatusGone:                        {"This link no longer works", "It has expired, been used up or been taken down. Ask whoever sent it for a new one."},
		fasthttp.StatusRequestEntityTooLarge:       {"Too much text", fmt.Sprintf("The form is over the limit of %d KiB.", maxFormBytes>>10)},
		fasthttp.StatusTooManyRequests:             {"Too many requests", "Wait a minute, then try again."},
		fasthttp.StatusRequestHeaderFieldsTooLarge: {"Request too large", fmt.Sprintf("The request's headers are over the limit of %d KiB. Clearing this site's cookies should help.", httpserver.MaxHeaderBytes>>10)},
		fasthttp.StatusInternalServerError:         {"Something went wrong", "The fault is ours. Try again in a moment."},
		fasthttp.StatusServiceUnavailable:          {"Try again in a moment", "This link cannot be looked up just now. Nothing is wrong with your address."},
	} {
		p.statusPages[status] = p.renderTemplate("message", m)
	}
	return p
}

func (p pageWriter) renderTemplate(name string, data any) []byte {
	var page bytes.Buffer
	if err := p.templates.ExecuteTemplate(&page, name, data); err != nil {
		panic(err)
	}
	return page.Bytes()
}

func (p pageWriter) writeStatusPage(ctx *fasthttp.RequestCtx, status int) {
	p.writeHTML(ctx, status, p.statusPages[status])
}

func (p pageWriter) writePage(ctx *fasthttp.RequestCtx, status int, name string, data any) {
	p.writeHTML(ctx, status, p.renderTemplate(name, data))
}

func (p pageWriter) writeHTML(ctx *fasthttp.RequestCtx, status int, page []byte) {
	header := &ctx.Response.Header
	header.SetStatusCode(status)
	header.SetContentType("text/html; charset=utf-8")
	header.Add(fasthttp.HeaderCacheControl, "no-store")
	header.Add(fasthttp.HeaderContentSecurityPolicy, p.contentSecurityPolicy)
	header.Add(fasthttp.HeaderReferrerPolicy, "no-referrer")
	header.Add(fasthttp.HeaderXRobotsTag, "noindex")
	switch status {
	case fasthttp.StatusServiceUnavailable:
		header.Add(fasthttp.HeaderRetryAfter, "2")
	case fasthttp.StatusTooManyRequests:
		header.Add(fasthttp.HeaderRetryAfter, "30")
	case fasthttp.StatusMethodNotAllowed:
		header.Add(fasthttp.HeaderAllow, "GET, HEAD, POST")
	}
	ctx.Response.SetBodyRaw(page)
}
