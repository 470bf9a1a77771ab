#include "tls.hpp"

#include <array>
#include <new>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <preheat/detail/core/made_once.hpp>

#include "loaded_library.hpp"

namespace preheat::detail {
namespace {

/// libssl's functions, and those of the libcrypto that it was loaded with.
struct Libssl : LoadedLibrary {
  static const Libssl& get() {
    return made_once([] { return new Libssl; });
  }

  Libssl() : LoadedLibrary("libssl.so.3", "a rediss:// remote") {}

  PREHEAT_FIND(BIO_ctrl_pending);
  PREHEAT_FIND(BIO_new);
  PREHEAT_FIND(BIO_read);
  PREHEAT_FIND(BIO_s_mem);
  PREHEAT_FIND(BIO_write);
  PREHEAT_FIND(ERR_clear_error);
  PREHEAT_FIND(ERR_peek_error);
  PREHEAT_FIND(ERR_reason_error_string);
  PREHEAT_FIND(SSL_CTX_ctrl);
  PREHEAT_FIND(SSL_CTX_free);
  PREHEAT_FIND(SSL_CTX_load_verify_file);
  PREHEAT_FIND(SSL_CTX_new);
  PREHEAT_FIND(SSL_CTX_set_default_passwd_cb);
  PREHEAT_FIND(SSL_CTX_set_default_verify_paths);
  PREHEAT_FIND(SSL_CTX_set_verify);
  PREHEAT_FIND(SSL_CTX_use_PrivateKey_file);
  PREHEAT_FIND(SSL_CTX_use_certificate_chain_file);
  PREHEAT_FIND(SSL_connect);
  PREHEAT_FIND(SSL_ctrl);
  PREHEAT_FIND(SSL_free);
  PREHEAT_FIND(SSL_get0_param);
  PREHEAT_FIND(SSL_get_error);
  PREHEAT_FIND(SSL_get_verify_result);
  PREHEAT_FIND(SSL_is_init_finished);
  PREHEAT_FIND(SSL_new);
  PREHEAT_FIND(SSL_read);
  PREHEAT_FIND(SSL_set1_host);
  PREHEAT_FIND(SSL_set_bio);
  PREHEAT_FIND(SSL_write);
  PREHEAT_FIND(TLS_client_method);
  PREHEAT_FIND(X509_VERIFY_PARAM_set1_ip_asc);
  PREHEAT_FIND(X509_verify_cert_error_string);
};

}  // namespace

TlsSettings::TlsSettings(Url& url) {
  const Libssl& ssl = Libssl::get();
  context_.reset(ssl.SSL_CTX_new(ssl.TLS_client_method()), ssl.SSL_CTX_free);
  if (!context_) throw std::bad_alloc();
  ssl.SSL_CTX_set_verify(context(), SSL_VERIFY_PEER, nullptr);
  ssl.SSL_CTX_ctrl(context(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  ssl.SSL_CTX_set_default_passwd_cb(context(), [](char*, int, int, void*) { return -1; });

  const auto expect = [&](int result, std::string_view fault) {
    ssl.ERR_clear_error();
    if (result != 1) url.refuse(fault);
  };
  const auto authorities = url.take("ca_file");
  expect(authorities ? ssl.SSL_CTX_load_verify_file(context(), authorities->c_str())
                     : ssl.SSL_CTX_set_default_verify_paths(context()),
         "has a ca_file that is not a readable file of certificates");
  const auto certificate = url.take("cert_file");
  const auto key = url.take("key_file");
  if (key && !certificate) url.refuse("has a key_file and no cert_file");
  if (!certificate) return;
  expect(ssl.SSL_CTX_use_certificate_chain_file(context(), certificate->c_str()),
         "has a cert_file that is not a readable certificate");
  const std::string key_file = key.value_or(*certificate);
  expect(ssl.SSL_CTX_use_PrivateKey_file(context(), key_file.c_str(), SSL_FILETYPE_PEM),
         "has no key_file with the certificate's unencrypted key");
}

TlsSession::TlsSession(const TlsSettings& settings, const Server& server, const std::string& host)
    : server_(&server) {
  const Libssl& ssl = Libssl::get();
  session_.reset(ssl.SSL_new(settings.context()), ssl.SSL_free);
  if (!session_) throw std::bad_alloc();
  input_ = ssl.BIO_new(ssl.BIO_s_mem());
  output_ = ssl.BIO_new(ssl.BIO_s_mem());
  ssl.SSL_set_bio(session_.get(), input_, output_);
  if (input_ == nullptr || output_ == nullptr) throw std::bad_alloc();

  // RFC 6066 allows only a name, and no address, as the server's name in the handshake.
  if (ssl.X509_VERIFY_PARAM_set1_ip_asc(ssl.SSL_get0_param(session_.get()), host.c_str()) != 1) {
    if (ssl.SSL_set1_host(session_.get(), host.c_str()) != 1) throw std::bad_alloc();
    ssl.SSL_ctrl(session_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                 const_cast<char*>(host.c_str()));
  }
  ssl.ERR_clear_error();
  check(ssl.SSL_connect(session_.get()));
}

bool TlsSession::is_ready() const {
  return Libssl::get().SSL_is_init_finished(session_.get()) == 1;
}

void TlsSession::write(std::string_view plain) {
  if (plain.empty()) return;
  check(Libssl::get().SSL_write(session_.get(), plain.data(), static_cast<int>(plain.size())));
}

void TlsSession::receive(std::string_view encrypted,
                         const std::function<void(std::string_view)>& take) {
  const Libssl& ssl = Libssl::get();
  const auto size = static_cast<int>(encrypted.size());
  if (ssl.BIO_write(input_, encrypted.data(), size) != size) throw std::bad_alloc();
  // SSL_get_error would blame this call for what the program left in the thread's queue.
  ssl.ERR_clear_error();
  std::array<char, 16 << 10> plain;
  int count = 0;
  while ((count = ssl.SSL_read(session_.get(), plain.data(), plain.size())) > 0) {
    take({plain.data(), static_cast<std::size_t>(count)});
  }
  check(count);
}

std::string TlsSession::take_output() {
  const Libssl& ssl = Libssl::get();
  std::string bytes(ssl.BIO_ctrl_pending(output_), '\0');
  if (!bytes.empty()) ssl.BIO_read(output_, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

void TlsSession::check(int result) const {
  const Libssl& ssl = Libssl::get();
  if (result > 0 || ssl.SSL_get_error(session_.get(), result) == SSL_ERROR_WANT_READ) return;
  const char* reason = ssl.ERR_reason_error_string(ssl.ERR_peek_error());
  ssl.ERR_clear_error();
  if (const long verdict = ssl.SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    server_->fail(fmt::format("has a certificate that cannot be trusted: {}",
                              ssl.X509_verify_cert_error_string(verdict)));
  }
  server_->fail(fmt::format("failed in TLS: {}", reason ? reason : "it hung up"));
}

}  // namespace preheat::detail
