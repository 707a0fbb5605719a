// Package stored tests that what users have stored with a released version opens, whole,
// in this one.
//
// Each folder in testdata that is named after a commit was written by that commit's own
// code, and must never be edited to make a test pass. To add a release, name it in
// releases, give testdata/writer a file for what it is the first to store, and run:
//
//	go test ./internal/test/stored -run TestRecord -record COMMIT
package stored
