# Build with: make dist && rpmbuild -tb resil-VERSION.tar.gz
Name:           resil
Version:        0.2.0
Release:        1%{?dist}
Summary:        Libfabric provider with which a job runs, or stops and says why
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make uthash-devel
BuildRequires:  pkgconfig(libfabric) >= 1.17
BuildRequires:  pkgconfig(libibverbs) pkgconfig(librdmacm)
BuildRequires:  pkgconfig(jansson) pkgconfig(libnl-3.0)
Recommends:     jq

%description
resil sits between an unchanged program, or MPI, and the fabric. It retries
connections until a deadline, checks limits and ports before a job starts, and
names the cause of a failure and its fix. It changes nothing until FI_PROVIDER
or a hint names it.

%package devel
Summary:        Development files of the libfabric provider resil
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The header and the pkg-config file, for programs that ask resil for its last
cause and its counters.

%prep
%setup -q

%build
%configure --with-rdmacm
%make_build

%install
%make_install
# libfabric finds the modules of a system install with no modulefile.
rm -r %{buildroot}%{_datadir}/modulefiles

%files
%license COPYING
%doc README.md docs/*
%{_bindir}/fi_resil
%{_bindir}/fi_resil_health
%{_libdir}/libresil.so.0*
%dir %{_libdir}/libfabric
%{_libdir}/libfabric/libofi_hook_resil-fi.so
%{_libdir}/libfabric/libofi_resil-fi.so
%{_libdir}/libfabric/libresil-fi.so
%{_datadir}/bash-completion/completions/fi_resil
%{_mandir}/man1/fi_resil.1*
%{_mandir}/man7/fi_resil.7*

%files devel
%{_includedir}/rdma/fi_ext_resil.h
%{_libdir}/libresil.so
%{_libdir}/pkgconfig/resil.pc
