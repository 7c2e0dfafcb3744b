package redirector

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// handleGate shows a form that does not contain the target, so that mail scanners and link previews see nothing and consume no click.
func (r *Redirector) handleGate(req *request, entry *linkcache.Entry, decision *metadata.Decision) {
	ctx, cancel := context.WithTimeout(context.Background(), formTimeout)
	defer cancel()
	l := entry.DecodeLink()
	page := gatePage{HasPassword: l.PasswordHash != "", HasClickLimit: l.MaxClicks > 0}
	if !req.IsPost() {
		if r.requireRemainingClicks(ctx, req, l, 0) {
			page.FormToken, page.Referrer = rand.Text(), getReferrerOrigin(req.Referer())
			r.pages.writePage(req.RequestCtx, fasthttp.StatusOK, "gate", page)
		}
		return
	}
	form := r.readForm(req)
	if form == nil {
		return
	}
	page.FormToken, page.Referrer = string(form.Peek("token")), getReferrerOrigin(form.Peek("referrer"))
	formID := hashFormToken(page.FormToken)
	if page.HasPassword && (!r.requireRemainingClicks(ctx, req, l, formID) || !r.requirePassword(ctx, req, l, page, string(form.Peek("password")))) {
		return
	}
	grant, err := store.ClickGranted, error(nil)
	if page.HasClickLimit {
		grant, err = r.clickLimiter.consumeClick(context.WithoutCancel(ctx), l, formID)
	}
	switch {
	case err != nil:
		// The click may have been consumed, and then only this form can open the link, so show it again.
		page.ErrorMessage = "This link could not be opened just now. Try again in a moment."
		r.pages.writePage(req.RequestCtx, r.reportError(err), "gate", page)
	case grant == store.ClickDenied:
		r.writeGone(req)
	default:
		r.redirectToTarget(req, entry, decision, fasthttp.StatusSeeOther, []byte(page.Referrer), grant == store.ClickGranted)
	}
}

// requireRemainingClicks reports whether the link has not reached its max_clicks, and otherwise writes the response. formID is 0 for no form.
func (r *Redirector) requireRemainingClicks(ctx context.Context, req *request, l *link.Link, formID uint64) bool {
	isExhausted, err := r.Store.IsExhausted(ctx, l, formID)
	if err != nil {
		r.writeErrorPage(req, err)
	} else if isExhausted {
		r.writeGone(req)
	}
	return err == nil && !isExhausted
}

// requirePassword reports whether password is correct, and otherwise writes the response.
func (r *Redirector) requirePassword(ctx context.Context, req *request, l *link.Link, page gatePage, password string) bool {
	isCorrect, err := r.passwordChecker.checkPassword(ctx, req.visitor, l, password)
	switch {
	case errors.Is(err, errTooManyAttempts):
		page.ErrorMessage = "Too many wrong passwords. Wait a minute, then try again."
		r.pages.writePage(req.RequestCtx, fasthttp.StatusTooManyRequests, "gate", page)
	case err != nil:
		r.writeErrorPage(req, err)
	case !isCorrect:
		page.ErrorMessage = "That is not the password. Try again."
		r.pages.writePage(req.RequestCtx, fasthttp.StatusForbidden, "gate", page)
	}
	return isCorrect
}
