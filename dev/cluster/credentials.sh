# shellcheck shell=bash disable=SC2154
# The cluster's certificates and kubeconfig files. Part of cluster.sh, which sets its variables.

certificate() {
  local name=$1 subject=$2 names=${3:-}
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 -subj "$subject" \
    -CA "$pki/ca.crt" -CAkey "$pki/ca.key" -keyout "$pki/$name.key" -out "$pki/$name.crt" \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth \
    ${names:+-addext "subjectAltName=$names"} 2>>"$state/log/openssl.log"
}

identity() {
  certificate "$@"
  cat >"$pki/$1.conf" <<YAML
apiVersion: v1
kind: Config
clusters:
- name: local
  cluster: {server: "$(<"$state/url")", certificate-authority: "$pki/ca.crt"}
users:
- name: local
  user: {client-certificate: "$pki/$1.crt", client-key: "$pki/$1.key"}
contexts:
- name: local
  context: {cluster: local, user: local}
current-context: local
YAML
}

make_pki() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 -subj /CN=cluster-ca \
    -addext keyUsage=critical,keyCertSign -keyout "$pki/ca.key" -out "$pki/ca.crt" 2>>"$state/log/openssl.log"
  openssl ecparam -name prime256v1 -genkey -noout -out "$pki/tokens.key"
  certificate apiserver /CN=kube-apiserver \
    "IP:127.0.0.1,IP:$hub,IP:$services.1,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
  identity admin /O=system:masters/CN=admin
  identity controller-manager /CN=system:kube-controller-manager
  identity scheduler /CN=system:kube-scheduler
  identity proxy /CN=system:kube-proxy
}
