m4_define([resil_major], [0])
m4_define([resil_minor], [2])
AC_INIT([resil], [resil_major.resil_minor.0])
AC_CONFIG_SRCDIR([include/resil.h])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_MACRO_DIRS([config])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_DEFINE([RESIL_MAJOR], [resil_major], [The major version.])
AC_DEFINE([RESIL_MINOR], [resil_minor], [The minor version.])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

dnl Any later library works at run time; 1.17 is where the headers have all we use.
PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.17])
PKG_CHECK_VAR([FABRIC_LIBDIR], [libfabric], [libdir])
AC_CHECK_HEADERS([uthash.h utlist.h], [],
	[AC_MSG_ERROR([uthash is needed: install uthash-dev or uthash-devel])])
dnl Only fi_resil uses these; nothing that is loaded into programs does.
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([NL], [libnl-3.0])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

AC_ARG_WITH([rdmacm],
	[AS_HELP_STRING([--without-rdmacm],
		[build without librdmacm; over verbs, a busy peer then cannot be told from a dead host])])
have_rdmacm=0
AS_IF([test "$with_rdmacm" != no],
	[PKG_CHECK_MODULES([RDMACM], [librdmacm libibverbs], [have_rdmacm=1],
		[AS_IF([test "$with_rdmacm" = yes],
			[AC_MSG_ERROR([librdmacm was asked for but not found])],
			[AC_MSG_WARN([no librdmacm: over verbs, a busy peer cannot be told from a dead host])])])])
AC_DEFINE_UNQUOTED([HAVE_RDMACM], [$have_rdmacm], [1 if librdmacm is used.])
AM_CONDITIONAL([HAVE_RDMACM], [test $have_rdmacm = 1])

PKG_CHECK_MODULES([CHECK], [check jansson librdmacm], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test $have_check = yes])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([asserts],
	[AS_HELP_STRING([--enable-asserts], [check invariants, and abort if one fails])])
AS_IF([test "$enable_asserts" != yes], [ASSERT_FLAGS=-DNDEBUG])
AC_SUBST([ASSERT_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
