//go:build servers && linux

package sql_test

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/microsoft/go-mssqldb"

	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var (
	postgres = (&server{
		commands: func(dir, port string) (install, serve []string) {
			return []string{"initdb", "--pgdata", dir + "/data", "--username", "postgres", "--auth", "trust", "--no-sync"},
				[]string{"postgres", "-D", dir + "/data", "-h", "127.0.0.1", "-p", port, "-k", dir, "-N", "500"}
		},
		connection: "postgres://postgres@%s/%s?sslmode=disable", stopSignal: syscall.SIGQUIT,
	}).engine("PostgreSQL", "pgx", once.Postgres)

	mariaDB = (&server{
		commands: func(dir, port string) (install, serve []string) {
			// With no grant tables, it needs none of the system's tables either.
			return []string{"mkdir", dir + "/data"}, []string{
				"mariadbd", "--no-defaults", "--datadir", dir + "/data", "--socket", dir + "/socket", "--tmpdir", dir,
				"--bind-address", "127.0.0.1", "--port", port, "--skip-grant-tables", "--max-connections", "500",
			}
		},
		connection: "root@tcp(%s)/%s", stopSignal: syscall.SIGKILL,
	}).engine("MariaDB", "mysql", once.MySQL)

	// local are the engines whose connections a test can break.
	local = []engine{postgres, mariaDB}
	// servers adds SQL Server, if there is one.
	servers = slices.Concat(local, sqlServer())
)

func TestMain(m *testing.M) {
	if os.Getenv(connectionSetting) != "" {
		runHandler()
		return
	}
	engines = append(engines, servers...)
	if err := os.Chdir("../.."); err != nil { // package stack builds in the module of the working folder
		panic(err)
	}
	m.Run()
	for _, s := range started {
		s.stop()
	}
}

// sqlServer takes a sqlserver:// URL whose login may create and drop databases.
func sqlServer() []engine {
	connection := os.Getenv("SQLSERVER_CONNECTION")
	if connection == "" {
		return nil
	}
	return []engine{{"SQLServer", "sqlserver", once.SQLServer, func(t testing.TB) string {
		u, err := url.Parse(connection)
		if err != nil || u.Scheme != "sqlserver" {
			t.Fatal("SQLSERVER_CONNECTION must be a sqlserver:// URL")
		}
		name, query := newName(), u.Query()
		must(t, execOn("sqlserver", connection, "CREATE DATABASE "+name))
		t.Cleanup(func() { must(t, execOn("sqlserver", connection, "DROP DATABASE "+name)) })
		query.Set("database", name)
		u.RawQuery = query.Encode()
		return u.String()
	}}}
}

func newName() string { return "sbfunc_" + strings.ToLower(rand.Text()) }

func execOn(driver, connection, statement string) error {
	db, err := sql.Open(driver, connection)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

// A server runs from Debian's package, on loopback and in a temporary folder, from its first use until the tests end.
type server struct {
	commands func(dir, port string) (install, serve []string)
	// connection is a format that takes an address and a database.
	connection string
	stopSignal syscall.Signal

	dir, address string
	process      *os.Process
	exited       chan struct{}
}

var (
	startedMu sync.Mutex
	started   []*server
)

func (s *server) engine(name, driver string, dialect once.Dialect) engine {
	start := sync.OnceValue(func() error { return s.start(driver) })
	return engine{name, driver, dialect, func(t testing.TB) string {
		if err := start(); err != nil {
			t.Fatalf("%s did not start (it needs the packages postgresql and mariadb-server-core): %v", name, err)
		}
		database := newName()
		must(t, execOn(driver, fmt.Sprintf(s.connection, s.address, ""), "CREATE DATABASE "+database))
		return fmt.Sprintf(s.connection, s.address, database)
	}}
}

func (s *server) start(driver string) (err error) {
	if s.dir, err = os.MkdirTemp("", "sbfunc-sql"); err != nil {
		return err
	}
	startedMu.Lock()
	started = append(started, s)
	startedMu.Unlock()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = free.Addr().String()
	_, port, _ := net.SplitHostPort(s.address)
	install, serve := s.commands(s.dir, port)
	if output, err := s.command(install).CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("%w: %s", err, output), free.Close())
	}

	var log strings.Builder
	cmd, running := s.command(serve), make(chan error)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, s.exited = &log, &log, time.Second, make(chan struct{})
	go func() {
		runtime.LockOSThread() // Pdeathsig watches the starting thread
		defer close(s.exited)
		running <- errors.Join(free.Close(), cmd.Start())
		_ = cmd.Wait() // the log says more
	}()
	if err := <-running; err != nil {
		return err
	}
	s.process = cmd.Process
	for deadline := time.After(stack.Patience); ; {
		if err = execOn(driver, fmt.Sprintf(s.connection, s.address, ""), "SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New(log.String())
		case <-deadline:
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *server) command(args []string) *exec.Cmd {
	// Debian keeps the servers off an ordinary user's PATH.
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/", "/usr/sbin/"} {
		if found, _ := filepath.Glob(pattern + args[0]); len(found) > 0 {
			args[0] = found[len(found)-1]
		}
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Pdeathsig: s.stopSignal}
	if os.Getuid() == 0 { // which both servers refuse to run as
		const nobody = 65534
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		cmd.Err = errors.Join(cmd.Err, os.Chown(s.dir, nobody, nobody))
	}
	return cmd
}

func (s *server) stop() {
	if s.process != nil {
		_ = s.process.Signal(s.stopSignal) // fails only if it has ended
		<-s.exited
	}
	_ = os.RemoveAll(s.dir) // it is in the system's temporary folder
}
