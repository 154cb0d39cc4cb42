#pragma once

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "tests/support/loopback.h"

namespace waybill::test::mssql_login {

// How the mock treats one connection.
struct Greeting {
  bool encrypts_all = true;  // And not the login alone.
  int error = 0;             // Refuses the login with this number.
  bool redirects = false;    // To itself, as Azure's gateway does to another server.
};

// Speaks as much TDS as a login takes, on loopback. It answers each batch with no result.
class LoginMock {
 public:
  // `greet` is given the number of each connection, from 0.
  explicit LoginMock(std::function<Greeting(int)> greet) : greet_(std::move(greet)) {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"),
                                                                  EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), EVP_sha256());
    SSL_CTX_use_certificate(tls_.get(), certificate.get());
    SSL_CTX_use_PrivateKey(tls_.get(), key.get());
    SSL_CTX_set_max_proto_version(tls_.get(), TLS1_2_VERSION);
    thread_ = std::jthread([this] {
      while (const Descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
        serve(client.get(), greet_(connections_++));
    });
  }
  LoginMock(LoginMock&&) = delete;
  ~LoginMock() { shutdown(listener_.get(), SHUT_RDWR); }

  std::string url() const {
    return "mssql://loader:secret@127.0.0.1:" + std::to_string(port_of(listener_)) +
           "/shop?trust_server_certificate=yes";
  }
  int connections() const { return connections_; }
  // The ASCII of the batches so far.
  std::string sql() const {
    const std::lock_guard lock(mutex_);
    return sql_;
  }

 private:
  static constexpr char kAnswer = 4;
  static constexpr char kPrelogin = 0x12;

  static std::string little(uint64_t value, size_t bytes) {
    return {reinterpret_cast<const char*>(&value), bytes};
  }
  static std::string wide(std::string_view ascii) {
    std::string units;
    for (const char letter : ascii) units += little(letter, 2);
    return units;
  }
  static std::string token(char kind, const std::string& body) {
    return kind + little(body.size(), 2) + body;
  }
  static std::string done() { return '\xFD' + std::string(12, '\0'); }

  static std::string packet(char kind, const std::string& body) {
    const size_t size = body.size() + 8;
    return std::string{kind, 1, static_cast<char>(size / 256), static_cast<char>(size), 0, 51,
                       1,    0} +
           body;
  }
  static void transmit(int client, const std::string& bytes) {
    send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  static std::string receive(int client, size_t size) {
    std::string bytes(size, '\0');
    return recv(client, bytes.data(), size, MSG_WAITALL) == std::ssize(bytes) ? bytes : "";
  }
  static size_t length_at(const std::string& head, size_t at) {
    return (static_cast<uint8_t>(head[at]) * 256U) + static_cast<uint8_t>(head[at + 1]);
  }
  // Empty at the end, or if it is not of that kind.
  static std::string clear_packet(int client, char kind) {
    const std::string head = receive(client, 8);
    return head.empty() || head[0] != kind ? "" : receive(client, length_at(head, 2) - 8);
  }
  static std::string encrypted_packet(int client, SSL* session) {
    const std::string head = receive(client, 5);
    if (head.empty()) return "";
    feed(session, head + receive(client, length_at(head, 3)));
    std::string bytes(16'384, '\0');
    bytes.resize(std::max(SSL_read(session, bytes.data(), static_cast<int>(bytes.size())), 0));
    return bytes;
  }
  static void feed(SSL* session, const std::string& bytes) {
    BIO_write(SSL_get_rbio(session), bytes.data(), static_cast<int>(bytes.size()));
  }
  static std::string drain(SSL* session) {
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(session)), '\0');
    BIO_read(SSL_get_wbio(session), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  std::string login_answer(const Greeting& greeting) const {
    if (greeting.error != 0) {
      const char severity = 16;
      return token('\xAA', little(greeting.error, 4) + '\1' + severity + little(2, 2) + wide("No") +
                               std::string(6, '\0')) +
             done();
    }
    std::string answer =
        token('\xAD', std::string{1, 0x74, 0, 0, 4, 1} + wide("M") + std::string{16, 0, 0, 0});
    if (greeting.redirects) {
      const std::string route =
          '\0' + little(port_of(listener_), 2) + little(9, 2) + wide("127.0.0.1");
      answer += token('\xE3', token(20, route) + little(0, 2));
    }
    return answer + done();
  }

  void serve(int client, const Greeting& greeting) {
    if (clear_packet(client, kPrelogin).empty()) return;
    transmit(client, packet(kAnswer, {1, 0, 6, 0, 1, '\xFF', greeting.encrypts_all ? '\1' : '\0'}));
    const std::unique_ptr<SSL, decltype(&SSL_free)> owner(SSL_new(tls_.get()), SSL_free);
    SSL* const session = owner.get();
    SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    for (bool shaken = false; !shaken;) {
      const std::string flight = clear_packet(client, kPrelogin);
      if (flight.empty()) return;
      feed(session, flight);
      shaken = SSL_accept(session) == 1;
      transmit(client, packet(kPrelogin, drain(session)));
    }
    if (encrypted_packet(client, session).empty()) return;
    for (std::string answer = login_answer(greeting);; answer = done()) {
      const std::string bytes = packet(kAnswer, answer);
      if (greeting.encrypts_all) SSL_write(session, bytes.data(), static_cast<int>(bytes.size()));
      transmit(client, greeting.encrypts_all ? drain(session) : bytes);
      std::string batch =
          greeting.encrypts_all ? encrypted_packet(client, session) : clear_packet(client, 1);
      if (batch.empty()) return;
      std::erase(batch, '\0');
      const std::lock_guard lock(mutex_);
      sql_ += batch;
    }
  }

  std::function<Greeting(int)> greet_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls_{SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free};
  Descriptor listener_ = listen_loopback();
  std::atomic<int> connections_ = 0;
  mutable std::mutex mutex_;
  std::string sql_;
  std::jthread thread_;
};

}  // namespace waybill::test::mssql_login
