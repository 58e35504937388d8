// Package proctree starts a program so that it can be killed with all that it starts.
package proctree
