#!/bin/sh
# Makes a second node, and runs a command on the first. It is to be run in namespaces of its own: unshare -rnu.
# Two cables join the nodes, `mpi` for Open MPI and `console` for lanedb. Open MPI runs this again in place of ssh.
if [ "$1" = 10.1.0.2 ]; then
  shift
  echo "$*" >>command-lines
  exec env -i PATH="$PATH" HOME="$HOME" nsenter -t "$FAR" -n -u sh -c "$*"
fi
mkfifo ready lifeline
unshare -nu sh -c 'hostname far; echo >ready; exec cat lifeline' &
export FAR=$!
read -r _ <ready
exec 9>lifeline
hostname near
far() { nsenter -t "$FAR" -n "$@"; }
ip link set lo up
far ip link set lo up
cable() {
  ip link add name "$1" type veth peer name "$1" netns "$FAR"
  ip address add "$2.1/24" dev "$1" && ip link set "$1" up
  far ip address add "$2.2/24" dev "$1" && far ip link set "$1" up
}
cable console 10.2.0
cable mpi 10.1.0
chmod +x nodes.sh
OMPI_MCA_plm_rsh_agent=$PWD/nodes.sh OMPI_MCA_oob_tcp_if_include=mpi OMPI_MCA_btl_tcp_if_include=mpi "$@"
